// Supplies a clause's rows in partition and match order, for one execution: from indexes, from plans, or from
// both.
#pragma once

#include <cstdint>
#include <optional>

#include "query/source/index_feed.h"
#include "query/source/merged_streams.h"
#include "query/source/packed_rows.h"
#include "query/source/slice.h"

namespace acer {

class OrderedRows {
public:
    // The node's child plans are at their start. With a `slice`, only its rows come.
    OrderedRows(const Analysis& analysis, SourcePlans& plans, Slice* slice);
    void Close();

    // Call this first. If it gives the rows packed, they come from there and not from Next(). See
    // RowPacker for `searched_columns`.
    PackedRows* TryPacking(int searched_columns);
    // The next row, deformed, or null. It is good until the next call. May raise a server error.
    TupleTableSlot* Next();
    // Of that row, unless it is the first.
    bool starts_partition() const { return starts_partition_; }

    const SourceIndexes& indexes() const { return plans_.indexes(); }
    // Whether the time is known never to decrease, though there is no ORDER BY to say so.
    bool time_is_ordered() const { return by_time_; }
    // Whether rows of a table without an index have kept the others' indexes from their second phase.
    bool mixes_sources() const { return mixes_sources_; }
    // Null if no index was read. Complete after Close().
    const CandidateStatistics* index_statistics() const {
        return scans_     ? &scans_->statistics()
               : columns_ ? &columns_->statistics()
               : feed_    ? &feed_->statistics()
                          : nullptr;
    }
    int64_t spilled_bytes() const { return packed_ ? packed_->spilled_bytes() : 0; }
    int64_t rows_read() const { return index_rows_ + plans_.CountRowsRead() - rows_read_before_; }

private:
    enum class Sorting : uint8_t { kNone, kTies, kAll };

    TupleTableSlot* ReadIndex();
    TupleTableSlot* ReadAny();
    TupleTableSlot* Read();
    TupleTableSlot* NextOfAllSorted();
    TupleTableSlot* NextWithTiesSorted();
    bool NextTiesWith(const TupleTableSlot* row);

    const Analysis& analysis_;
    SourcePlans& plans_;
    const RowLayout& layout_;
    bool has_order_by_;
    Slice* slice_;
    int64_t rows_read_before_;
    size_t plans_read_ = 0;
    std::optional<MergedStreams> streams_;
    std::optional<IndexScans> scans_;
    std::optional<ColumnScans> columns_;
    std::optional<PackedRows> packed_;
    std::optional<IndexFeed> feed_;
    int64_t index_rows_ = 0;
    bool mixes_sources_ = false;
    bool by_time_ = false;
    Sorting sorting_ = Sorting::kAll;
    RowSorter sorter_;
    bool started_ = false;
    bool is_abandoned_ = false;  // before any row was read
    bool starts_partition_ = false;

    // For sorting ties:
    RowCopy current_;
    TupleTableSlot* ahead_ = nullptr;  // read, but not yet given
    bool ahead_starts_partition_ = false;
    bool is_giving_ties_ = false;
};

}  // namespace acer
