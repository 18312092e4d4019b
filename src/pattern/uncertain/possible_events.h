// PossibleEvents matches SKIP TILL patterns over uncertain rows. A match needs its own rows to be present,
// and any row to be absent that would have been taken in their place or is forbidden by a NOT. Under AFTER
// MATCH SKIP or PREFER LONGEST, every better match must also fail.
#pragma once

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
        Literal waiting;  // the partial match exists, and has not had to take an earlier row
    };

    // Under this condition the automaton that stops at each NOT is in this state.
    struct Reading {
        StateId state;
        Literal condition;
    };

    void Search(Row start, Vector<Outcome>& outcomes) override;
    void Arrive(NodeId node, Literal condition, Vector<Outcome>& outcomes);
    bool CanFinish(StateId state, Row row);
    bool Excludes(NodeId node, Literal row);
    Literal PassesNegations(NodeId node);
    void SplitByGap(NodeId node, int64_t index, Reading reading, Vector<Reading>& split);
    Literal GapIsClear(NodeId node, VariableId variable, int64_t index);
    void KeepWinners(Vector<Outcome>& outcomes);

    LazyDfa automaton_;
    LazyDfa negating_;  // stops at each NOT
    RowFinder finder_;
    Vector<Branch> branches_;
    Row window_end_ = kNoRow;
};

}  // namespace acer
