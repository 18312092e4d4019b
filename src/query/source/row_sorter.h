// RowSorter sorts rows by partition and then by the other keys. Events mostly come in order of time, so rows
// that fit in work_mem are grouped into partitions by hash, and an insertion sort then needs only a few moves
// in each. More rows than that go through tuplesort.
//
// The sorter lives in CurrentMemoryContext, and every method may raise a server error.
#pragma once

#include <cstdint>

#include "query/source/root_positions.h"
#include "query/source/row_copy.h"
#include "query/source/row_layout.h"

namespace acer {

class RowSorter {
public:
    // Allocates nothing before Start(). With `roots`, rows that tie come in their true physical order.
    explicit RowSorter(const RowLayout& layout, const RootPositions* roots = nullptr)
        : order_(layout.order()),
          shape_(layout.shape()),
          partition_keys_(layout.partition_keys()),
          roots_(roots) {}
    void Close();

    // Forgets any earlier rows.
    void Start();
    // `row` is virtual.
    void Add(TupleTableSlot* row);
    void Sort();
    // The next row, deformed, or null. It is good until the next call.
    TupleTableSlot* Next();
    // Of that row.
    bool starts_partition() const { return starts_partition_; }

private:
    using Values = Datum*;  // a row's values, followed by their null flags

    struct Entry {
        Values row;
        uint32_t group;
    };
    // Rows whose partition keys are equal and have the same binary hash. A partition may consist of several
    // groups, as with the keys 1.0 and 1.00.
    struct Group {
        Values first;
        NullableDatum key;  // the first key, so that most comparisons need not visit the row
        uint32_t hash;
        uint32_t count;  // once sorted, where its rows end
    };

    bool* NullsOf(Values row) const { return reinterpret_cast<bool*>(row + shape_->natts); }
    int Compare(Values a, Values b, int from, int until) const {
        return order_.Compare(a, NullsOf(a), b, NullsOf(b), from, until);
    }
    int Compare(const Group& a, const Group& b) const;
    Values Copy(const TupleTableSlot* row) const;
    TupleTableSlot* StoreInSlot(Values row) const;
    void Grow();
    uint32_t FindGroup(Values row);
    bool SortByInsertion(Values* rows, int64_t count) const;
    void SortRows(Values* rows, int64_t count) const;
    void SortTiesOnOnePage(Values* rows, int64_t count) const;
    void SortNextPartition();
    void AddToServerSort(TupleTableSlot* row) const;
    TupleTableSlot* NextOfServerSort();
    void StartServerSort();

    const SortOrder& order_;
    TupleDesc shape_;
    int partition_keys_;
    const RootPositions* roots_;
    MemoryContext memory_ = nullptr;  // of the rows and the arrays
    TupleTableSlot* slot_ = nullptr;

    uint32_t capacity_ = 0;
    uint32_t size_ = 0;
    Entry* entries_ = nullptr;
    uint32_t group_capacity_ = 0;
    uint32_t group_count_ = 0;
    Group* groups_ = nullptr;
    uint32_t* buckets_ = nullptr;  // twice as many as there is room for groups: a group's number plus one

    Group** ranked_ = nullptr;
    Values* sorted_ = nullptr;
    uint32_t next_group_ = 0;
    uint32_t next_row_ = 0;
    uint32_t partition_end_ = 0;

    Tuplesortstate* server_sort_ = nullptr;
    TupleTableSlot* server_row_ = nullptr;
    RowCopy partition_start_;  // the first row of the partition that tuplesort is giving
    bool in_server_sort_ = false;
    bool has_given_row_ = false;
    bool starts_partition_ = false;
};

}  // namespace acer
