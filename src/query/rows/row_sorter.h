// RowSorter sorts rows by partition and then by the other keys. Events mostly come in order of time, so rows
// that fit in work_mem are dealt to their partitions by a stable radix sort, and an insertion sort then needs
// only a few moves in each. More rows than that go through tuplesort.
//
// The sorter lives in CurrentMemoryContext, and every method may raise a server error.
#pragma once

#include <cstdint>
#include <optional>

#include "query/rows/partition_numbers.h"
#include "query/rows/root_positions.h"
#include "query/rows/row_copy.h"

namespace acer {

class RowSorter {
public:
    // Allocates nothing before Start(). With `roots`, rows that tie come in their true physical order.
    explicit RowSorter(const RowLayout& layout, const RootPositions* roots = nullptr);
    void Close();

    // Forgets any earlier rows. The new ones may be known to be all of one partition.
    void Start(bool is_one_partition = false);
    // `row` is virtual.
    void Add(TupleTableSlot* row);
    void Sort();
    // All the rows, unless they have gone to tuplesort.
    std::optional<std::span<const NumberedRow>> rows_in_memory() const {
        return in_server_sort_ ? std::nullopt : std::optional(std::span<const NumberedRow>(rows_, size_));
    }
    // The next row, deformed, or null. It is good until the next call.
    TupleTableSlot* Next();
    // Of that row.
    bool starts_partition() const { return starts_partition_; }

private:
    // By the keys after the partition's, less so many at the end.
    int Compare(PackedRow a, PackedRow b, int ignored = 0) const {
        return order_.Compare(a, NullsOf(a, layout_), b, NullsOf(b, layout_), layout_.partition_keys(),
                              order_.size() - ignored);
    }
    bool MakeRoom();
    TupleTableSlot* StoreInSlot(PackedRow row) const;
    void SortNextPartition();
    void SortRows(std::span<NumberedRow> rows) const;
    bool SortByInsertion(std::span<NumberedRow> rows) const;
    void SortTiesOnOnePage(std::span<NumberedRow> rows) const;
    void MoveToServerSort();
    void AddToServerSort(TupleTableSlot* row) const;
    TupleTableSlot* NextOfServerSort();

    const RowLayout& layout_;
    const SortOrder& order_;
    const RootPositions* roots_;
    const int columns_;
    const size_t row_words_;  // the size of a PackedRow
    bool has_referenced_values_ = false;
    MemoryContext memory_ = nullptr;  // of the rows and the arrays
    TupleTableSlot* slot_ = nullptr;

    bool is_one_partition_ = false;
    NumberedRow* rows_ = nullptr;
    uint32_t size_ = 0;
    uint32_t capacity_ = 0;      // of `rows_`
    Datum* room_ = nullptr;      // for the next PackedRow, ...
    uint32_t rows_of_room_ = 0;  // ... and so many in all
    uint32_t next_row_ = 0;
    uint32_t partition_end_ = 0;
    bool starts_partition_ = false;

    Tuplesortstate* server_sort_ = nullptr;
    TupleTableSlot* server_row_ = nullptr;
    RowCopy partition_start_;  // the first row of the partition that tuplesort is giving
    bool in_server_sort_ = false;
    bool has_given_row_ = false;
};

}  // namespace acer
