// MergedRuns is the MergingMatcher for contiguous patterns. A thread lasts as long as the rows after its last
// may all be absent, or until they are past a limit on their time, such as that of ts = PREV(ts) + 1.
#pragma once

#include "pattern/uncertain/merging_matcher.h"
#include "pattern/uncertain/present_rows.h"

namespace acer {

class MergedRuns final : public MergingMatcher, private Neighbours {
public:
    MergedRuns(const MatchContext& context, Grounding& grounding, const RowCondition& condition_of);

    void StartPartition() override;
    const Neighbours* neighbours() const override { return this; }

private:
    // Partial matches with one future, of which `node` is one. At the root, it is the lack of a match.
    struct Thread {
        NodeId node;
        StateId state;
        Row start;
        Row previous;  // the last present row, or -1; the latest such, if no term reads it
        Row window_end;
        Literal condition;
        Row end = kNoRow;  // it can take no row from here on
        size_t future = 0;
    };

    void Pass(Row first) override;
    Row Shift(Row /*row*/, int64_t /*shift*/) const override { return previous_ < 0 ? kNoRow : previous_; }

    void Offer(const Thread& thread, Row row);
    void Begin(Thread thread, Row from);
    void Keep(const Thread& thread);
    bool ReadsPrevious(StateId state);
    Row EndOf(const Thread& thread, Row from);

    PresentRows rows_;
    VariableSet read_previous_;
    Row previous_ = -1;       // of the thread whose terms are being evaluated
    Vector<Thread> threads_;  // after the current row
    Vector<size_t> places_;   // by future: its possible index in threads_
    Vector<uint64_t> words_;
};

}  // namespace acer
