// BatchRun feeds packed rows to a BatchMatcher, a few thousand at a time, and puts out its matches. Whatever
// rows that cannot take are left in the PackedRows for the Matcher, which reads them by partition.
#pragma once

#include "query/exec/batch_output.h"
#include "query/exec/batch_terms.h"
#include "query/source/packed_rows.h"

namespace acer {

class BatchRun {
public:
    struct Context {
        const Analysis& analysis;
        const CompiledClause& clause;
        PackedRows& source;
        const Slice* slice;  // may be null
        ExprContext* expressions;
        std::vector<int64_t>& reached;
    };

    // Null unless the pattern, its terms and its outputs all allow batches.
    static std::unique_ptr<BatchRun> Create(const Context& context);
    BatchRun(const Context& context, std::unique_ptr<BatchMatcher> matcher);

    // Call it only between the Matcher's partitions. It fills in the next output row, or returns false if the
    // next partition is the Matcher's, or the run has ended.
    bool Next(Datum* values, bool* nulls);
    bool NextIfReady(Datum* values, bool* nulls) { return output_.NextIfReady(values, nulls); }
    bool has_ended() const { return has_ended_; }

    int64_t rows_searched() const { return rows_searched_; }
    int64_t matches() const { return output_.matches(); }

private:
    bool MatchNextBatch();
    bool ReadBatch();
    bool DescribeRows(size_t count);
    BatchRow CountCompleteStarts() const;
    void KeepToSlice();

    const Context context_;
    const MatchWindow* window_;  // may be null
    const size_t most_rows_;
    std::unique_ptr<BatchMatcher> matcher_;
    PackedBatch batch_;
    BatchTerms terms_;
    BatchOutput output_;

    size_t most_starts_;
    int64_t left_until_ = 0;        // the source's rows before this one are the Matcher's
    int64_t batches_to_leave_ = 1;  // after the next that fails
    bool is_last_of_slice_ = false;
    bool has_ended_ = false;
    int64_t rows_searched_ = 0;
};

}  // namespace acer
