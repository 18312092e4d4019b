#include "query/source/ordered_rows.h"

#include "index/storage/columns.h"
#include "pg/runtime/guard.h"

extern "C" {
#include "executor/executor.h"
}

namespace acer {
namespace {

// Rows that arrive in order of time need only their ties sorted. Sort at least this many at once, to spread
// the fixed cost.
constexpr int kFewestInGroup = 256;
// A heap fetch costs a new worker about as much as scanning this many rows.
constexpr int64_t kRowsPerHeapFetch = 16;

}  // namespace

OrderedRows::OrderedRows(const Analysis& analysis, const RowLayout& layout, List* plans, Slice* slice)
    : layout_(layout),
      partition_keys_(static_cast<int>(analysis.partition_by.size())),
      has_order_by_(!analysis.order_by.empty()),
      plans_(plans),
      slice_(slice),
      sorter_(layout.order(), layout.shape(), partition_keys_) {
    const IndexChoice& index = layout.index();
    if (index.chosen() && !index.spans_tables()) {
        by_time_ = scans_.emplace(index, false, slice != nullptr ? slice->Times() : std::nullopt).by_time();
    }
    const std::vector<SortKey>& order = analysis.order_by;
    const bool arrives_in_order =
        by_time_ ? order.empty() || !(order[0].descending || order[0].nulls_first)
                 : order.empty() && analysis.ctid == nullptr && analysis.child_table == nullptr;
    if (arrives_in_order && analysis.partition_by.empty()) {
        sorting_ = order.size() > 1 ? Sorting::kTies : Sorting::kNone;
    }
    pg::Call([&] {
        row_ = MakeSingleTupleTableSlot(layout.shape(), &TTSOpsVirtual);
        last_of_group_ = MakeSingleTupleTableSlot(layout.shape(), &TTSOpsVirtual);
    });
}

void OrderedRows::Close() {
    if (scans_) {
        scans_->Close();
    }
    pg::Call([&] { sorter_.Close(); });
}

TupleTableSlot* OrderedRows::Next() {
    TupleTableSlot* row = sorting_ == Sorting::kNone ? Read() : sorter_.Next();
    if (row == nullptr && sorting_ != Sorting::kNone && (!started_ || held_ != nullptr)) {
        SortNextGroup();
        row = sorter_.Next();
    }
    if (row != nullptr && slice_ != nullptr) {
        slice_->Count(row);
    }
    return row;
}

void OrderedRows::SortNextGroup() {
    sorter_.Start();
    if (!std::exchange(started_, true)) {
        held_ = Read();
    }
    for (int64_t count = 0; held_ != nullptr; held_ = Read()) {
        if (sorting_ == Sorting::kTies && ++count == kFewestInGroup) {
            ExecCopySlot(last_of_group_, held_);
        } else if (count > kFewestInGroup && layout_.order().Compare(last_of_group_, held_, 1) != 0) {
            break;
        }
        sorter_.Add(held_);
    }
    if (slice_ != nullptr && slice_->abandoned()) {
        sorter_.Start();
    }
    sorter_.Sort();
}

bool OrderedRows::SamePartition(const TupleTableSlot* a, const TupleTableSlot* b) const {
    return layout_.order().Compare(a, b, partition_keys_) == 0;
}

TupleTableSlot* OrderedRows::Read() {
    for (;;) {
        TupleTableSlot* row = ReadAny();
        if (row == nullptr || slice_ == nullptr) {
            return row;
        }
        const int64_t fetches = scans_ ? scans_->heap_fetches() : 0;
        const Slice::Verdict verdict =
            slice_->Judge(row, rows_read_ + kRowsPerHeapFetch * fetches, sorting_ != Sorting::kAll);
        if (verdict != Slice::Verdict::kSkip) {
            return verdict == Slice::Verdict::kTake ? row : nullptr;
        }
    }
}

// The plans come first, because what they give decides how far the indexes can filter.
TupleTableSlot* OrderedRows::ReadAny() {
    for (; plans_read_ < list_length(plans_); ++plans_read_) {
        if (ReadPlan(static_cast<PlanState*>(list_nth(plans_, plans_read_))) != nullptr) {
            mixes_sources_ = layout_.index().chosen();
            return row_;
        }
    }
    return layout_.index().chosen() ? ReadIndex() : nullptr;
}

TupleTableSlot* OrderedRows::ReadIndex() {
    IndexScans& scans = scans_ ? *scans_ : scans_.emplace(layout_.index(), mixes_sources_);
    Candidate candidate;
    if (!scans.Next(&candidate)) {
        return nullptr;
    }
    ++rows_read_;
    // Positions order the rows that tie. Without ORDER BY, the order of time is the physical one.
    layout_.FromIndex(
        scans.table(), candidate,
        scans.by_time() && !has_order_by_ ? rows_read_ : static_cast<int64_t>(ToTid(candidate.position)),
        row_);
    return row_;
}

TupleTableSlot* OrderedRows::ReadPlan(PlanState* plan) {
    for (;;) {
        // A plan node expects to allocate in memory that lasts as long as the query.
        MemoryContext caller = MemoryContextSwitchTo(plan->state->es_query_cxt);
        TupleTableSlot* input = ExecProcNode(plan);
        MemoryContextSwitchTo(caller);
        if (TupIsNull(input)) {
            return nullptr;
        }
        if (layout_.FromPlan(input, ++rows_read_, row_)) {
            return row_;
        }
    }
}

}  // namespace acer
