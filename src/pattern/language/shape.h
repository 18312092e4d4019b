// Static analysis of a pattern: facts that hold for every sequence of variables that it accepts, whatever the
// rows. Negated variables are only in the sets that say so.
#pragma once

#include <vector>

#include "base/requirement.h"
#include "pattern/language/syntax.h"

namespace acer {

// Each set may hold too many variables, except `required`, which may hold too few.
struct Shape {
    bool nullable = true;   // can match no rows
    bool anchored = false;  // has ^ or $
    VariableSet all;
    VariableSet required;
    VariableSet repeating;  // can take more than one row
    VariableSet first;
    VariableSet last;
    VariableSet after_another;  // can follow another row of the match
    VariableSet before_another;
    std::vector<VariableSet> ends;  // ends[v]: the variables that can end a match that v starts

    // The negated variables that can come before all rows of a match, after all of them, or in a word of
    // none.
    VariableSet leading_nots;
    VariableSet trailing_nots;
    VariableSet rowless_nots;
};

Shape ShapeOf(const PatternNode& node, int variable_count);

bool IsNullable(const PatternNode& node);
// The fewest rows that a match gives to these variables, and the most rows that it has. Both stop at
// kUnbounded.
int64_t FewestRows(const PatternNode& node, const VariableSet& variables);
int64_t MostRows(const PatternNode& node);

// What every match contains, in terms of the `selective` variables alone.
Requirement RequirementOf(const Pattern& pattern, const Shape& shape, const VariableSet& selective,
                          bool descending);

// If the pattern is single rows with a gap (Z* or Z*?) between each two, the gaps' variables. Such a
// pattern does not ask which rows are adjacent. Otherwise none.
VariableSet GapVariables(const Pattern& pattern);

// The variables that have a row before each row of `gap`, in a pattern that GapVariables() accepts.
VariableSet BoundBeforeGap(const Pattern& pattern, VariableId gap);

}  // namespace acer
