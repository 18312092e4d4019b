// Checks NOT in a pattern: finds the gap that a match leaves at each NOT, and seeks a forbidden row in it.
#pragma once

#include <utility>
#include <vector>

#include "pattern/language/lazy_dfa.h"
#include "pattern/search/row_finder.h"

namespace acer {

// The positions of the NFA's kNot instructions.
std::vector<int> NegationsIn(const Nfa& nfa);

// Whether passing the NOTs before the match's row `index`, or at its end, would lead to a different state.
bool PassingMatters(LazyDfa& automaton, const std::vector<int>& negations, StateId state, const Match& match,
                    int64_t index);

// The rows [first, second) that a NOT looks at, if it stands before that row of the context's match.
std::pair<Row, Row> GapBefore(const MatchContext& context, int64_t index, Row window_end);

class Negations {
public:
    Negations(const MatchContext& context, PartialMatches& partials, RowFinder& finder);

    bool empty() const { return instructions_.empty(); }

    // Whether some path of the NFA accepts the complete match with no forbidden row in the gap of any NOT.
    bool Allow(NodeId node, Row window_end);

    // Whether a row in [from, end) already dooms every match in which `next` follows `node` at `end`.
    bool Block(NodeId node, VariableId next, Row from, Row end);

private:
    // A NOT that lies between these variables, and whose condition reads only the earlier ones.
    struct Barrier {
        VariableId variable;
        VariableSet before;
        VariableSet after;
    };

    bool HasRow(NodeId node, VariableId variable, Row from, Row end);

    MatchContext context_;
    PartialMatches& partials_;
    RowFinder& finder_;
    std::vector<int> instructions_;
    std::vector<Barrier> barriers_;
    LazyDfa automaton_;
};

}  // namespace acer
