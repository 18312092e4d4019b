// MergingMatcher is the base of the matchers for a rule that does not count its matches, but asks only which
// outputs occur. It passes over a partition once, and keeps one condition for all the partial matches that
// have the same future. So it costs the rows times those futures, where the matches may be exponentially
// many.
#pragma once

#include "base/word_table.h"
#include "pattern/language/lazy_dfa.h"
#include "pattern/match/signature.h"
#include "pattern/uncertain/possible_matcher.h"

namespace acer {

// Whether a MergingMatcher can serve the plan. `outputs_read_rows` is false if they read only the partition's
// keys.
bool CanMergeMatches(const MatchPlan& plan, bool outputs_read_rows);

class MergingMatcher : public PossibleMatcher {
public:
    void StartPartition() override;

protected:
    MergingMatcher(const MatchContext& context, Grounding& grounding, const RowCondition& condition_of);

    // Reads the partition from this row on, before which no match starts.
    virtual void Pass(Row first) = 0;

    // Notes that a match ends here. Returns whether longer ones still matter.
    bool Report(NodeId match, Literal condition);
    // A number that two partial matches share only if they have the same `words` and the same future. It uses
    // up `words`.
    size_t FutureOf(NodeId node, Row start, const SignatureScope& scope, Vector<uint64_t>& words);

    LazyDfa automaton_;

private:
    void Search(Row start, Vector<Outcome>& outcomes) final;
    void MakeCurrent(const Outcome& outcome) final;

    bool has_passed_ = false;
    Vector<Outcome> found_;
    WordTable futures_;
};

}  // namespace acer
