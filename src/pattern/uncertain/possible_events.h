// SKIP TILL over uncertain rows. A match needs its rows present, and absent those that would have come
// next in their place or have met a NOT. A winner also needs every better match to fail.
#pragma once

#include <span>

#include "pattern/language/lazy_dfa.h"
#include "pattern/uncertain/possible_matcher.h"

namespace acer {

class PossibleEvents final : public PossibleMatcher {
public:
    PossibleEvents(const MatchContext& context, Grounding& grounding, const RowCondition& condition_of);

private:
    // A partial match that waits for a row of one variable.
    struct Branch {
        NodeId node;
        StateId target;
        RowFinder::Cursor cursor;
        Literal waiting;  // it has come this far, and has not had to take an earlier row
    };

    void Search(Row start, Vector<Outcome>& outcomes) override;
    void Arrive(NodeId node, Literal condition, Vector<Outcome>& outcomes);
    bool CanFinish(StateId state, Row row);
    bool Excludes(NodeId node, Literal row);
    Literal PassesNegations(NodeId node);
    Literal GapIsClear(NodeId node, VariableId variable, int64_t index);
    void KeepWinners(Vector<Outcome>& outcomes);

    LazyDfa automaton_;
    LazyDfa negating_;  // stops at each NOT
    std::vector<int> negations_;
    RowFinder finder_;
    Vector<Branch> branches_;
    Row window_end_ = kNoRow;
};

}  // namespace acer
