// Supplies a clause's rows in partition and match order, from indexes, from plans, or from both.
#pragma once

#include <cstdint>
#include <optional>

#include "query/source/index_scans.h"
#include "query/source/row_layout.h"
#include "query/source/row_sorter.h"
#include "query/source/slice.h"

namespace acer {

class OrderedRows {
public:
    // `plans` read what the indexes do not, and are at their start. With a `slice`, only its rows come.
    OrderedRows(const Analysis& analysis, const RowLayout& layout, List* plans, Slice* slice);
    void Close();

    // The next row, deformed, or null. It is good until the next call. May raise a server error.
    TupleTableSlot* Next();
    // Whether two rows are of one partition. May raise a server error.
    bool SamePartition(const TupleTableSlot* a, const TupleTableSlot* b) const;

    // Whether the time is known never to decrease, though there is no ORDER BY to say so.
    bool time_is_ordered() const { return by_time_; }
    // Whether rows of a table without an index have kept the others' indexes from their second phase.
    bool mixes_sources() const { return mixes_sources_; }
    const std::optional<IndexScans>& scans() const { return scans_; }
    int64_t rows_read() const { return rows_read_; }

private:
    enum class Sorting : uint8_t { kNone, kTies, kAll };

    TupleTableSlot* ReadIndex();
    TupleTableSlot* ReadPlan(PlanState* plan);
    TupleTableSlot* ReadAny();
    TupleTableSlot* Read();
    void SortNextGroup();

    const RowLayout& layout_;
    int partition_keys_;
    bool has_order_by_;
    List* plans_;
    Slice* slice_;
    int plans_read_ = 0;
    std::optional<IndexScans> scans_;
    bool mixes_sources_ = false;
    bool by_time_ = false;
    Sorting sorting_ = Sorting::kAll;
    int64_t rows_read_ = 0;
    TupleTableSlot* row_ = nullptr;
    TupleTableSlot* last_of_group_ = nullptr;  // or a row with the same first key
    RowSorter sorter_;
    bool started_ = false;
    TupleTableSlot* held_ = nullptr;  // read, but of the next group
};

}  // namespace acer
