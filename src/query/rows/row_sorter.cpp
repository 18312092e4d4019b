#include "query/rows/row_sorter.h"

#include <algorithm>
#include <utility>

#include "base/radix_sort.h"

namespace acer {
namespace {

// Keeps every array within what palloc allows.
constexpr uint32_t kMaxRows = 1 << 24;
// Room is made for a quarter as many rows again, within these limits.
constexpr uint32_t kFewestRowsOfRoom = 16;
constexpr size_t kMostBytesOfRoom = size_t{256} << 10;
// Insertion gives up once it has moved rows more often than a sort would have compared them.
constexpr size_t kFreeMoves = 1024;
constexpr size_t kMovesPerRow = 8;
constexpr uint32_t kPrefetchDistance = 8;

}  // namespace

RowSorter::RowSorter(const RowLayout& layout, const RootPositions* roots)
    : layout_(layout),
      order_(layout.order()),
      roots_(roots),
      columns_(layout.shape()->natts),
      row_words_(columns_ + (columns_ + sizeof(Datum) - 1) / sizeof(Datum)) {
    for (int column = 0; column < columns_; ++column) {
        has_referenced_values_ |= !TupleDescAttr(layout.shape(), column)->attbyval;
    }
}

void RowSorter::Close() {
    if (server_sort_ != nullptr) {
        tuplesort_end(server_sort_);
    }
}

void RowSorter::Start(bool is_one_partition) {
    if (memory_ == nullptr) {
        memory_ = AllocSetContextCreate(CurrentMemoryContext, "acer sort", ALLOCSET_DEFAULT_SIZES);
        slot_ = ExecStoreAllNullTuple(MakeSingleTupleTableSlot(layout_.shape(), &TTSOpsVirtual));
    }
    MemoryContextReset(memory_);
    is_one_partition_ = is_one_partition || layout_.partition_keys() == 0;
    size_ = capacity_ = rows_of_room_ = next_row_ = partition_end_ = 0;
    rows_ = nullptr;
    in_server_sort_ = has_given_row_ = false;
}

void RowSorter::Add(TupleTableSlot* row) {
    ACER_ASSERT(memory_ != nullptr && row->tts_nvalid == columns_);
    if (!in_server_sort_ && (rows_of_room_ == 0 || has_referenced_values_) && !MakeRoom()) {
        MoveToServerSort();
    }
    if (in_server_sort_) {
        AddToServerSort(row);
        return;
    }
    PackedRow copy = std::exchange(room_, room_ + row_words_);
    --rows_of_room_;
    bool* nulls = NullsOf(copy, layout_);
    for (int column = 0; column < columns_; ++column) {
        copy[column] = row->tts_values[column];
        nulls[column] = row->tts_isnull[column];
    }
    if (has_referenced_values_) {
        CopyReferencedValues(layout_.shape(), copy, nulls, memory_);
    }
    rows_[size_++] = {0, copy};
}

// For at least one more row. Returns false if work_mem is used up, counting the second array that Sort()
// needs.
bool RowSorter::MakeRoom() {
    if (size_ >= kMaxRows || MemoryContextMemAllocated(memory_, false) + size_ * sizeof(NumberedRow) >
                                 static_cast<size_t>(work_mem) * 1024) {
        return false;
    }
    if (rows_of_room_ > 0) {
        return true;
    }
    const size_t row_bytes = row_words_ * sizeof(Datum);
    rows_of_room_ =
        std::max<uint32_t>(kFewestRowsOfRoom, std::min<size_t>(size_ / 4, kMostBytesOfRoom / row_bytes));
    room_ = static_cast<Datum*>(MemoryContextAlloc(memory_, rows_of_room_ * row_bytes));
    if (size_ + rows_of_room_ > capacity_) {
        capacity_ = std::max(size_ + rows_of_room_, 2 * capacity_);
        rows_ = rows_ != nullptr
                    ? repalloc_array(rows_, NumberedRow, capacity_)
                    : static_cast<NumberedRow*>(MemoryContextAlloc(memory_, capacity_ * sizeof(NumberedRow)));
    }
    return true;
}

inline TupleTableSlot* RowSorter::StoreInSlot(PackedRow row) const {
    const bool* nulls = NullsOf(row, layout_);
    for (int column = 0; column < columns_; ++column) {
        slot_->tts_values[column] = row[column];
        slot_->tts_isnull[column] = nulls[column];
    }
    return slot_;
}

void RowSorter::Sort() {
    if (in_server_sort_) {
        tuplesort_performsort(server_sort_);
    } else if (!is_one_partition_ && size_ > 1) {
        MemoryContext caller = MemoryContextSwitchTo(memory_);
        const std::span rows(rows_, size_);
        const NumberRange range = NumberPartitions(rows, layout_);
        rows_ = RadixSort(
            rows, palloc_array(NumberedRow, size_),
            static_cast<int>(std::bit_width(range.greatest - range.least)),
            [=](const NumberedRow& row) { return row.key - range.least; }, [] { CHECK_FOR_INTERRUPTS(); });
        MemoryContextSwitchTo(caller);
    }
}

TupleTableSlot* RowSorter::Next() {
    if (in_server_sort_) {
        return NextOfServerSort();
    }
    starts_partition_ = next_row_ == partition_end_;
    if (starts_partition_) {
        if (next_row_ == size_) {
            return nullptr;
        }
        SortNextPartition();
    }
    if (next_row_ + kPrefetchDistance < size_) {
        __builtin_prefetch(rows_[next_row_ + kPrefetchDistance].row);
    }
    return StoreInSlot(rows_[next_row_++].row);
}

void RowSorter::SortNextPartition() {
    do {
        ++partition_end_;
    } while (partition_end_ < size_ && rows_[partition_end_].key == rows_[next_row_].key);
    const std::span partition(rows_ + next_row_, partition_end_ - next_row_);
    if (partition.size() > 1) {
        SortRows(partition);
    }
    if (partition.size() > 1 && roots_ != nullptr) {
        SortTiesOnOnePage(partition);
    }
}

void RowSorter::SortRows(std::span<NumberedRow> rows) const {
    if (SortByInsertion(rows)) {
        return;
    }
    qsort_interruptible(
        rows.data(), rows.size(), sizeof(NumberedRow),
        [](const void* a, const void* b, void* sorter) {
            return static_cast<const RowSorter*>(sorter)->Compare(static_cast<const NumberedRow*>(a)->row,
                                                                  static_cast<const NumberedRow*>(b)->row);
        },
        const_cast<RowSorter*>(this));
}

// Returns false, with the rows in some order, if that is too much work.
bool RowSorter::SortByInsertion(std::span<NumberedRow> rows) const {
    size_t moves = 0;
    for (size_t i = 1; i < rows.size(); ++i) {
        if (moves > kFreeMoves + kMovesPerRow * i) {
            return false;
        }
        CHECK_FOR_INTERRUPTS();
        if (i + kPrefetchDistance < rows.size()) {
            __builtin_prefetch(rows[i + kPrefetchDistance].row);
        }
        for (size_t j = i; j > 0 && Compare(rows[j - 1].row, rows[j].row) > 0; --j) {
            std::swap(rows[j - 1], rows[j]);
            ++moves;
        }
    }
    return true;
}

void RowSorter::SortTiesOnOnePage(std::span<NumberedRow> rows) const {
    for (size_t first = 0, past = 1; first < rows.size(); first = past++) {
        CHECK_FOR_INTERRUPTS();
        while (past < rows.size() && RootPositions::ShareAPage(rows[first].row, rows[past].row) &&
               Compare(rows[first].row, rows[past].row, 1) == 0) {
            ++past;
        }
        if (past - first > 1 && roots_->MayBeRoot(rows[first].row)) {
            const std::span tied = rows.subspan(first, past - first);
            std::ranges::for_each(tied, [&](const NumberedRow& numbered) { roots_->Resolve(numbered.row); });
            SortRows(tied);
        }
    }
}

void RowSorter::MoveToServerSort() {
    if (server_sort_ == nullptr) {
        server_sort_ = order_.BeginSort(layout_.shape());
        server_row_ = MakeSingleTupleTableSlot(layout_.shape(), &TTSOpsMinimalTuple);
        partition_start_ = RowCopy(layout_.shape());
    } else {
        tuplesort_reset(server_sort_);
    }
    for (const NumberedRow& numbered : std::span(rows_, size_)) {
        CHECK_FOR_INTERRUPTS();
        AddToServerSort(StoreInSlot(numbered.row));
    }
    Start();
    in_server_sort_ = true;
}

void RowSorter::AddToServerSort(TupleTableSlot* row) const {
    if (roots_ != nullptr) {
        roots_->Resolve(row->tts_values);
    }
    tuplesort_puttupleslot(server_sort_, row);
}

TupleTableSlot* RowSorter::NextOfServerSort() {
    if (!tuplesort_gettupleslot(server_sort_, true, false, server_row_, nullptr)) {
        return nullptr;
    }
    slot_getallattrs(server_row_);
    starts_partition_ = !std::exchange(has_given_row_, true) ||
                        order_.Compare(partition_start_.row(), server_row_, layout_.partition_keys()) != 0;
    if (starts_partition_) {
        partition_start_.Keep(server_row_);
    }
    return server_row_;
}

}  // namespace acer
