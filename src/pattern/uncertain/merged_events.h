// MergedEvents is the MergingMatcher for patterns that skip rows. A thread sleeps until the next row that it
// can take or that a NOT forbids, so equalities and limits on time serve as they do over certain rows.
#pragma once

#include <utility>

#include "pattern/uncertain/merging_matcher.h"

namespace acer {

class MergedEvents final : public MergingMatcher {
public:
    MergedEvents(const MatchContext& context, Grounding& grounding, const RowCondition& condition_of);

private:
    // Partial matches, of which `node` is one, that wait for a row of one variable.
    struct Wait {
        NodeId node;
        Row start;
        Row window_end;
        VariableId variable;
        uint64_t broken;  // a bit for each NOT that has had a row since
        Literal condition;
    };

    // All the Waits that have one future.
    struct Thread {
        Wait wait = {};  // its condition is kNever while it has none
        RowFinder::Cursor cursor = {};
        Row takes = 0;  // the next row that it can; kNoRow if there is none, for any later Wait either
    };

    void Pass(Row first) override;
    void Wake(size_t thread, Row row);
    void Take(const Wait& wait, Row row);
    void Join(const Wait& wait, Row row);
    void Schedule(size_t number, Row row);
    StateId StateOf(NodeId node) const {
        return node == PartialMatches::kRoot ? LazyDfa::kStart : partials_[node].state;
    }
    StateId TargetOf(const Wait& wait);
    VariableSet NotsAhead(const Wait& wait);

    RowFinder finder_;
    Vector<Thread> threads_;                 // by future
    Vector<std::pair<Row, size_t>> alarms_;  // a heap, with the earliest first
    Vector<Wait> new_waits_;                 // from the current row
    Vector<uint64_t> words_;
};

}  // namespace acer
