// Checks NOT in a pattern, by seeking forbidden rows in the gaps of a match. An early NOT (see MatchPlan) is
// checked as each gap is crossed, and shows in the automaton's state. If any is late, the complete match is
// replayed.
#pragma once

#include <utility>

#include "pattern/language/lazy_dfa.h"
#include "pattern/search/row_finder.h"

namespace acer {

// The NOTs that can affect the move from `state` to that row of the context's match, or past its end.
VariableSet NotsThatMatter(LazyDfa& automaton, StateId state, const MatchContext& context, int64_t index);

// The rows [first, second) that a NOT looks at, if it stands before that row of the context's match.
std::pair<Row, Row> GapBefore(const MatchContext& context, int64_t index, Row window_end);

class Negations {
public:
    // What is known of the rows after a partial match.
    struct Gap {
        Row seen_until;
        Row first_forbidden = kNoRow;
        uint64_t broken = 0;  // a bit for each NOT that has a row in it
    };

    // `automaton` is the search's, which stops at the early NOTs.
    Negations(const MatchContext& context, LazyDfa& automaton, PartialMatches& partials, RowFinder& finder);

    // Widens the node's gap to end before `row`. Returns the state that a row of `variable` there leads to.
    StateId Cross(NodeId node, Gap& gap, VariableId variable, Row row, StateId target);

    // For a node whose state accepts: whether the NOTs that are still to be checked allow the match.
    bool Allow(NodeId node, Row window_end);
    // The same, with no trust in the node's state: whether some path accepts it with every gap clear.
    bool Replay(NodeId node, Row window_end);

private:
    VariableSet ClearOf(NodeId node, VariableSet variables, std::pair<Row, Row> gap, bool is_last);
    Row FindForbidden(NodeId node, VariableId variable, Row from, Row end);

    MatchContext context_;
    LazyDfa& automaton_;
    PartialMatches& partials_;
    RowFinder& finder_;
    std::optional<LazyDfa> strict_;  // stops at every NOT
};

}  // namespace acer
