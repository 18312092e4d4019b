// Aggregate computes any PostgreSQL aggregate over the rows that a set of variables has in a match.
//
// The state advances as the match grows, so a running sum costs one step a row. When the match shrinks, the
// state goes back to a checkpoint. Checkpoints are dense near the end of the match and ever sparser before
// it, so that they take little room and backtracking repeats few rows.
#pragma once

#include <cstdint>
#include <vector>

#include "base/vector.h"
#include "expr/aggregate_function.h"
#include "expr/sort_order.h"
#include "query/exec/expression.h"
#include "query/exec/first_values.h"

namespace acer {

class Aggregate {
public:
    // `owner` is the variable at each of whose rows it is computed, or -1. Throws server errors.
    Aggregate(Aggref* call, SetId set, VariableId owner, ExpressionCompiler& compiler, EState* estate);

    const Aggref* call() const { return call_; }
    SetId set() const { return set_; }
    bool counts_rows() const { return counts_rows_; }
    // Its place among the compiler's aggregates.
    int number() const { return number_; }
    // 1 if a further row can only raise its result, -1 if that can only lower it, and else 0. A sum counts as
    // rising: see CannotFallBy().
    int trend() const { return trend_; }
    // For each run. It allocates in CurrentMemoryContext, and throws server errors.
    void Attach(Match& match, Pager& pager, size_t table_bytes);
    // The methods below may raise a server error.
    // Over the first `prefix` rows of the match. The result is in CurrentMemoryContext.
    NullableDatum Value(const Position& position, int64_t prefix);
    // See Evaluator::DescribeAggregate().
    bool Describe(const Position& position, Vector<uint64_t>& words);
    // Whether the current row is sure to keep to the trend().
    bool CannotFallBy(const Position& position);

private:
    struct Checkpoint {
        int64_t rows;
        AggregateFunction::Saved state;
    };

    bool HasSeenAllRows(const Match& match) const;
    NullableDatum Finish(const Position& position, int64_t prefix);
    template <typename Body>
    void RunFunction(const Position& position, Body body);
    void CatchUp(const Position& position, int64_t prefix);
    void GoBackTo(int64_t rows);
    void SaveCheckpoint();
    bool EvaluateRow(const Position& position, int64_t nth);
    bool IsFirstWithValue(const Position& position, int64_t nth);
    void PrepareHashing();
    void FindTrend();
    void AccumulateSorted(const Position& position, int64_t rows);
    void SortAndAdvance(const Position& position, int64_t rows, const SortOrder& order, TupleDesc shape,
                        Tuplesortstate* sort);

    Aggref* call_;
    int number_;
    SetId set_;
    VariableId owner_;
    bool counts_rows_;  // count(*), which the match itself knows
    bool sorts_;
    bool tentative_;          // it is part of a tentative term
    bool may_fail_ = false;   // taking in a row can raise an error
    bool runs_plan_ = false;  // it has a subquery; only a tentative term runs those outside Contain()
    int trend_ = 0;
    Oid summed_type_ = InvalidOid;
    std::vector<const Expression*> arguments_;  // with the sort keys that are no argument
    std::vector<const Expression*> direct_arguments_;
    const Expression* filter_ = nullptr;
    std::vector<NullableDatum> values_;
    AggregateFunction function_;
    ExprContext* row_context_;

    // Where DISTINCT needs no order, a hash table takes the place of the sort.
    FmgrInfo hash_{};
    FmgrInfo equals_{};
    Oid collation_ = InvalidOid;
    FirstValues* first_values_ = nullptr;

    int watcher_ = 0;
    int64_t rows_ = 0;  // how many the state holds; INT64_MAX if it must be restored before use
    std::vector<Checkpoint> checkpoints_;
};

}  // namespace acer
