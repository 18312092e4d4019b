// Matches come in the order of their partition keys, whatever the input. This tells the planner so.
// Everything here may raise a server error.
#pragma once

#include "query/plan/input_plan.h"

namespace acer {

// For as many of the first keys as the query puts out.
List* PathkeysOfMatches(const PatternSource& source);

// How many of the matches the query above will take, as PlannerInfo::tuple_fraction. The planner withholds
// that from a subquery whose rows are to be sorted, though these may need no sort.
double WantedFraction(const PatternSource& source);

}  // namespace acer
