// Static analysis of a pattern: facts that hold for every sequence of variables that it accepts, whatever the
// rows. Negated variables play no part.
#pragma once

#include <algorithm>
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

// Calls `visit` for each NOT with its variable, and the variables before and after it.
template <typename Visit>
void ForEachNegation(const Pattern& pattern, Visit visit) {
    const std::vector<PatternNode>& top = pattern.root.children;
    if (std::ranges::none_of(pattern.variables, &Variable::negated)) {
        return;
    }
    std::vector<VariableSet> from(top.size() + 1);
    for (size_t i = top.size(); i-- > 0;) {
        from[i] = from[i + 1] | ShapeOf(top[i], pattern.variable_count()).all;
    }
    VariableSet before;
    for (size_t i = 0; i < top.size(); ++i) {
        if (top[i].kind == PatternNode::Kind::kNegation) {
            visit(top[i].variable, before, from[i]);
        }
        before |= ShapeOf(top[i], pattern.variable_count()).all;
    }
}

}  // namespace acer
