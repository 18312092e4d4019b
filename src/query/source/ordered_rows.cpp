#include "query/source/ordered_rows.h"

#include "index/storage/columns.h"
#include "pg/runtime/guard.h"

namespace acer {
namespace {

// A heap fetch costs a new worker about as much as scanning this many rows.
constexpr int64_t kRowsPerHeapFetch = 16;

}  // namespace

OrderedRows::OrderedRows(const Analysis& analysis, SourcePlans& plans, Slice* slice)
    : analysis_(analysis),
      plans_(plans),
      layout_(plans.layout()),
      has_order_by_(!analysis.order_by.empty()),
      slice_(slice),
      rows_read_before_(plans.CountRowsRead()),
      sorter_(layout_, &plans.roots()) {
    if (plans.indexes_feed_join()) {
        feed_.emplace(indexes(), plans.input(), plans.readers().front().plan());
    } else if (plans.input() == Input::kIndex && !indexes().spans_tables()) {
        by_time_ =
            scans_.emplace(indexes(), false, slice != nullptr ? slice->Times() : std::nullopt).by_time();
    }
    const std::vector<SortKey>& order = analysis.order_by;
    const bool arrives_in_order = by_time_ ? order.empty() || !(order[0].descending || order[0].nulls_first)
                                           : order.empty() && analysis.ctid == nullptr &&
                                                 analysis.child_table == nullptr && !indexes().are_used();
    if (feed_ || (plans.input() != Input::kScan && !ReadsIndexes(plans.input()))) {
        // The planner gives these workers only if they are long.
        if (slice != nullptr) {
            slice->EndIfLong(INFINITY);
            is_abandoned_ = slice->abandoned();
        }
        streams_.emplace(analysis, plans, slice);
        sorting_ = Sorting::kTies;
    } else if (arrives_in_order && analysis.partition_by.empty()) {
        sorting_ = order.size() > 1 ? Sorting::kTies : Sorting::kNone;
    }
    if (sorting_ == Sorting::kTies) {
        current_ = pg::Call([&] { return RowCopy(layout_.shape()); });
    }
}

void OrderedRows::Close() {
    if (scans_) {
        scans_->Close();
    }
    if (packed_) {
        packed_->Close();
    }
    if (columns_) {
        columns_->Close();
    }
    if (feed_) {
        feed_->Close();
    }
    pg::Call([&] {
        sorter_.Close();
        if (streams_) {
            streams_->Close();
        }
    });
}

PackedRows* OrderedRows::TryPacking(int searched_columns) {
    if (plans_.input() != Input::kColumns || feed_) {
        return nullptr;
    }
    ColumnScans& scans = columns_.emplace(indexes(), slice_);
    if (slice_ != nullptr) {
        // Every process decodes all the keys, so only the work on the rows that are kept is shared.
        slice_->EndIfLong(scans.RowsPastFilter() / kPackedRowsPerRow);
        is_abandoned_ = slice_->abandoned();
    }
    if (is_abandoned_ || !RowPacker::CanPack(analysis_, layout_, scans, searched_columns) ||
        (slice_ != nullptr && !scans.KeepTo(*slice_))) {
        return nullptr;
    }
    PackedRows& packed = packed_.emplace(analysis_, layout_, scans);
    if (packed.Fill()) {
        index_rows_ = packed.rows_read();
        // A cursor may now rest for long, and a pin on a page of the table would hold up VACUUM.
        scans.Close();
        return &packed;
    }
    packed.Close();
    packed_.reset();
    return nullptr;
}

TupleTableSlot* OrderedRows::Next() {
    return is_abandoned_                ? nullptr
           : sorting_ == Sorting::kTies ? NextWithTiesSorted()
           : sorting_ == Sorting::kAll  ? NextOfAllSorted()
                                        : Read();
}

TupleTableSlot* OrderedRows::NextOfAllSorted() {
    if (!std::exchange(started_, true)) {
        sorter_.Start();
        while (TupleTableSlot* row = Read()) {
            sorter_.Add(row);
        }
        if (slice_ != nullptr && slice_->abandoned()) {
            sorter_.Start();
        }
        sorter_.Sort();
    }
    TupleTableSlot* row = sorter_.Next();
    starts_partition_ = sorter_.starts_partition();
    return row;
}

// The rows arrive in the order of their leading keys.
TupleTableSlot* OrderedRows::NextWithTiesSorted() {
    if (TupleTableSlot* tied = is_giving_ties_ ? sorter_.Next() : nullptr) {
        starts_partition_ = false;
        return tied;
    }
    is_giving_ties_ = false;
    if (!std::exchange(started_, true)) {
        ahead_ = Read();
    }
    if (ahead_ == nullptr) {
        return nullptr;
    }
    TupleTableSlot* row = current_.Keep(ahead_);
    starts_partition_ = ahead_starts_partition_;
    if (!NextTiesWith(row)) {
        return row;
    }
    sorter_.Start(true);
    sorter_.Add(row);
    do {
        sorter_.Add(ahead_);
    } while (NextTiesWith(row));
    sorter_.Sort();
    is_giving_ties_ = true;
    return sorter_.Next();
}

bool OrderedRows::NextTiesWith(const TupleTableSlot* row) {
    ahead_ = Read();
    if (ahead_ == nullptr) {
        return false;
    }
    const int equal_keys = layout_.order().CountEqualKeys(row, ahead_, layout_.leading_keys());
    ahead_starts_partition_ =
        equal_keys < layout_.partition_keys() || (streams_ && streams_->starts_window());
    return equal_keys == layout_.leading_keys();
}

TupleTableSlot* OrderedRows::Read() {
    if (streams_) {
        return streams_->Next();
    }
    for (;;) {
        TupleTableSlot* row = ReadAny();
        if (row == nullptr || slice_ == nullptr) {
            return row;
        }
        const int64_t fetches = scans_ ? scans_->heap_fetches() : 0;
        const Slice::Verdict verdict =
            slice_->Judge(row, rows_read() + kRowsPerHeapFetch * fetches, sorting_ != Sorting::kAll);
        if (verdict != Slice::Verdict::kSkip) {
            return verdict == Slice::Verdict::kTake ? row : nullptr;
        }
    }
}

// The plans come first, because what they give decides how far the indexes can filter.
TupleTableSlot* OrderedRows::ReadAny() {
    for (std::deque<PlanReader>& readers = plans_.readers(); plans_read_ < readers.size(); ++plans_read_) {
        if (TupleTableSlot* row = readers[plans_read_].Next()) {
            mixes_sources_ = indexes().are_used();
            return row;
        }
    }
    return indexes().are_used() ? ReadIndex() : nullptr;
}

TupleTableSlot* OrderedRows::ReadIndex() {
    if (columns_) {
        TupleTableSlot* row = columns_->NextRow();
        if (row == nullptr) {
            columns_->Close();
        }
        index_rows_ += row != nullptr ? 1 : 0;
        return row;
    }
    IndexScans& scans = scans_ ? *scans_ : scans_.emplace(indexes(), mixes_sources_);
    Candidate candidate;
    if (!scans.Next(&candidate)) {
        return nullptr;
    }
    ++index_rows_;
    // Positions order the rows that tie. Without ORDER BY, the order of time is the physical one.
    return indexes().tables()[scans.table()].RowOf(
        candidate,
        scans.by_time() && !has_order_by_ ? index_rows_ : static_cast<int64_t>(ToTid(candidate.position)));
}

}  // namespace acer
