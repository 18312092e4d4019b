// What passes between the pattern and the query above it: the order in which matches come, which is that of
// their partition keys whatever the input, and which of them that query needs. Everything here may raise a
// server error.
#pragma once

#include "query/plan/input_plan.h"

namespace acer {

// For as many of the first keys as the query puts out.
List* PathkeysOfMatches(const PatternSource& source);

// How many of the matches the query above will take, as PlannerInfo::tuple_fraction. The planner withholds
// that from a subquery whose rows are to be sorted, though these may need no sort.
double WantedFraction(const PatternSource& source);

// Whether the result of the query above is the same however often a row comes, as under max() or DISTINCT.
bool IgnoresDuplicates(const PatternSource& source);

}  // namespace acer
