// ClauseRun is one execution of a clause: it feeds the source's rows to the matcher, evaluates terms for it,
// and turns its matches into output rows.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "pattern/uncertain/possible_matcher.h"
#include "query/exec/batch_run.h"
#include "query/exec/loaded_partition.h"
#include "query/exec/recent_rows.h"

namespace acer {

// Summed over a node's executions.
struct RunStatistics {
    CandidateStatistics index;
    std::vector<int64_t> reached;  // by variable
    int64_t rows_read = 0;
    int64_t rows_matched_on = 0;  // those that reached the matcher
    int64_t rows_batched = 0;     // those of them that were matched in batches
    int64_t matches = 0;
    int64_t steps = 0;  // as acer.max_steps counts them
    int64_t spilled_bytes = 0;
    int64_t workers_launched = 0;
    bool out_of_order = false;   // the index found that the time decreases somewhere
    bool mixed_sources = false;  // a child without an index gave rows
    instr_time reading_time{};
};

// Call every method under a MemoryScope on one context, which must also be CurrentMemoryContext.
class ClauseRun final : private Evaluator {
public:
    ClauseRun(const Analysis& analysis, const CompiledClause& clause, SourcePlans& plans, Slice* slice,
              ExprContext* context, RunStatistics& statistics, bool timed);

    // Fills in the next output row, which is good until the next call. False at the end.
    bool Next(Datum* values, bool* nulls);
    // The same, if that takes no more than a copy. It needs neither of those contexts, and throws nothing.
    bool NextIfReady(Datum* values, bool* nulls) { return batches_ && batches_->NextIfReady(values, nulls); }
    // Adds this run's counts to the statistics, and releases its files and pins.
    void Close();

private:
    void Start();
    bool Test(TermId term, Row row) override;
    Row SkipRowsMeeting(TermId term, Row from, Row until) override;
    std::optional<bool> Attempt(TermId term, Row row) override;
    std::optional<uint32_t> HashRow(EqualityId equality, Row row) override;
    std::optional<uint32_t> HashHistory(EqualityId equality) override;
    bool DescribeAggregate(int aggregate, Vector<uint64_t>& words) override;
    bool DescribeRow(Row row, std::span<const int> columns, Vector<uint64_t>& words) override;
    bool OnlyHelps(int aggregate, Row row) override;
    bool LacksTime(Row row) override;
    Row FindLimit(LimitId limit, Row from, Row end) override;

    Position At(Row row, int64_t running) {
        return {partition_, partition_.rows(), match_, budget_, row, running, neighbours_};
    }
    std::optional<uint32_t> Hash(const CompiledClause::Equality::Side& side, Oid collation,
                                 const Position& position);
    double PointOf(const CompiledClause::Limit& limit, Row on_trial);
    bool Holds(const Expression& condition, const Position& position);
    void RecheckTentativeTerms();
    void EmitRow(Row row, int64_t running, bool matched, Datum* values, bool* nulls);

    const Analysis& analysis_;
    const CompiledClause& clause_;
    const Output output_;
    bool outputs_are_native_;
    const Slice* slice_;  // null for all rows
    ExprContext* context_;
    RunStatistics& statistics_;
    Pager pager_;
    Pager table_pager_;
    OrderedRows source_;
    LoadedPartition partition_;
    Match match_;
    StepBudget budget_;
    std::unique_ptr<Matcher> matcher_;
    const PossibleMatcher* possible_ = nullptr;  // the same, if the rows are uncertain
    const Neighbours* neighbours_ = nullptr;
    std::unique_ptr<BatchRun> batches_;
    std::optional<RecentRows> recent_;
    bool is_started_ = false;
    bool error_was_suppressed_ = false;  // by Attempt()
    bool in_partition_ = false;
    int64_t rows_to_emit_ = 0;  // the last ones of the match, under ALL ROWS PER MATCH
};

}  // namespace acer
