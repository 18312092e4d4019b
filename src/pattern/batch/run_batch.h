// RunBatch is the BatchMatcher for a standard pattern that is a sequence of variables, each with its
// quantifier, as A B* and A B+ C+? are. It needs no window, and no term may read the match so far. Where a
// step ends then depends only on where it begins, and that is worked out for every row, from the last step to
// the first. So nothing is tried twice, and no match needs backtracking.
#pragma once

#include <memory>

#include "pattern/batch/batch_matcher.h"

namespace acer {

class RunBatch final : public BatchMatcher {
public:
    // Null unless it serves the pattern. Its batches must have whole partitions.
    static std::unique_ptr<BatchMatcher> Create(const MatchPlan& plan);
    explicit RunBatch(const MatchPlan& plan);

    bool takes_runs() const override { return true; }
    Outcome Match(const Context& context) override;

private:
    struct Step {
        VariableId variable;
        BatchRow min;
        BatchRow max;
        bool greedy;
        std::optional<size_t> trial;
        // By the row at which it begins: the row before which it ends in the preferred match, if there is
        // any.
        RawVector<BatchRow> ends = {};
    };

    bool FindAllowedRows(const Context& context, const Step& step);
    void TakeOneRow(const RowBatch& rows, Step& step) const;
    void FindRunEnds(const RowBatch& rows, Step& step) const;
    void ChooseEnds(BatchRow size, Step& step);
    void ListMatches(const Context& context);

    const bool skips_past_match_;
    std::vector<Step> steps_;

    // For the step at hand, by row:
    RawVector<uint8_t> is_allowed_;
    RawVector<BatchRow>
        nearest_ends_;  // the nearest, on the side that it prefers, where the next step can begin
    RawVector<BatchRow> candidates_;
    RawVector<uint8_t> passes_;
};

}  // namespace acer
