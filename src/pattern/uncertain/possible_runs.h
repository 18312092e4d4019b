// PossibleRuns matches contiguous patterns over uncertain rows, where any two rows may be neighbours.
//
// From each start, the search passes over the rows once and splits on whether each is present. Each resulting
// Scenario holds all paths through the NFA in order of preference, as in Pike's matcher, so it never
// backtracks. Scenarios with the same future merge, which makes a greedy run a chain of small states.
#pragma once

#include <optional>

#include "base/word_table.h"
#include "pattern/uncertain/possible_matcher.h"
#include "pattern/uncertain/present_rows.h"

namespace acer {

class PossibleRuns final : public PossibleMatcher, private Neighbours {
public:
    PossibleRuns(const MatchContext& context, Grounding& grounding, const RowCondition& condition_of);

    void StartPartition() override;
    const Neighbours* neighbours() const override { return this; }

private:
    struct Thread {  // a path that waits for a row at a kRows instruction
        int pc;
        int64_t taken;
        NodeId match;
        size_t future;
    };
    struct Scenario {
        PresentRows::List rows = PresentRows::kEmpty;
        int64_t unfed = 0;  // how many of the last rows only NEXT and $ have seen, not Feed()
        Vector<Thread> threads = {};
        std::optional<NodeId> best = {};  // the match, unless one of the threads succeeds
        Vector<Literal> decided = {};     // alternatives that have occurred, of events with more rows to come
        size_t future = 0;
        Vector<Literal> ways = {};  // the scenario holds if one of these does
    };

    void Search(Row start, Vector<Outcome>& outcomes) override;
    void MakeCurrent(const Outcome& outcome) override;
    Row Shift(Row row, int64_t shift) const override { return rows_.Shift(current_rows_, row, shift); }

    Row RowOf(NodeId match) const { return match == PartialMatches::kRoot ? -1 : partials_[match].row; }
    void Begin(Row start);
    void Split(Scenario scenario, Row row);
    void Take(Scenario& scenario, Row row);
    void Feed(Scenario& scenario);
    bool Accepts(NodeId match, Row row);
    bool Follow(Scenario& scenario, int pc, int64_t taken, NodeId match);
    size_t FutureOf(NodeId match, int pc, int64_t taken);
    void Describe(Scenario& scenario);
    void Keep(Scenario scenario, Literal way);

    Nfa nfa_;                      // with the gaps, even after MatchPlan::JumpOverGaps()
    int64_t behind_ = 0;           // how far PREV reaches
    int64_t ahead_ = 0;            // how far NEXT and $ reach
    bool far_neighbours_ = false;  // PREV or NEXT starts from a row other than the one on trial
    PresentRows rows_;
    PresentRows::List current_rows_ = PresentRows::kEmpty;
    Row window_end_ = kNoRow;

    Vector<Scenario> scenarios_;  // after the current row
    Vector<Scenario> finished_;
    WordTable futures_;
    Vector<size_t> places_;  // by future: its possible index in scenarios_ or finished_
    Vector<uint64_t> words_;
};

}  // namespace acer
