#include "query/source/row_sorter.h"

#include <algorithm>
#include <utility>

extern "C" {
#include "common/hashfn.h"
#include "executor/executor.h"
#include "utils/datum.h"
}

namespace acer {
namespace {

// Keeps every array within what palloc allows.
constexpr uint32_t kMaxRows = 1 << 24;
constexpr uint32_t kFirstCapacity = 64;
// Insertion gives up once it has moved rows more often than a sort would have compared them.
constexpr int64_t kFreeMoves = 1024;
constexpr int64_t kMovesPerRow = 8;
constexpr int kPrefetchDistance = 8;

template <typename T>
T* Allocate(MemoryContext memory, size_t count) {
    return static_cast<T*>(MemoryContextAlloc(memory, count * sizeof(T)));
}

template <typename T>
T* Resize(MemoryContext memory, T* array, size_t count) {
    return array == nullptr ? Allocate<T>(memory, count)
                            : static_cast<T*>(repalloc(array, count * sizeof(T)));
}

}  // namespace

void RowSorter::Close() {
    if (server_sort_ != nullptr) {
        tuplesort_end(server_sort_);
    }
}

void RowSorter::Start() {
    if (memory_ == nullptr) {
        memory_ = AllocSetContextCreate(CurrentMemoryContext, "acer sort", ALLOCSET_DEFAULT_SIZES);
        slot_ = ExecStoreAllNullTuple(MakeSingleTupleTableSlot(shape_, &TTSOpsVirtual));
    }
    MemoryContextReset(memory_);
    capacity_ = size_ = group_capacity_ = group_count_ = next_group_ = next_row_ = partition_end_ = 0;
    entries_ = nullptr;
    groups_ = nullptr;
    buckets_ = nullptr;
    in_server_sort_ = has_given_row_ = false;
}

void RowSorter::Add(TupleTableSlot* row) {
    ACER_ASSERT(memory_ != nullptr && row->tts_nvalid == shape_->natts);
    if (!in_server_sort_ && (size_ == kMaxRows || MemoryContextMemAllocated(memory_, false) >
                                                      static_cast<size_t>(work_mem) * 1024)) {
        StartServerSort();
        for (uint32_t i = 0; i < size_; ++i) {
            CHECK_FOR_INTERRUPTS();
            AddToServerSort(StoreInSlot(entries_[i].row));
        }
        Start();
        in_server_sort_ = true;
    }
    if (in_server_sort_) {
        AddToServerSort(row);
        return;
    }
    Grow();
    Values copy = Copy(row);
    entries_[size_++] = {copy, FindGroup(copy)};
}

RowSorter::Values RowSorter::Copy(const TupleTableSlot* row) const {
    MemoryContext caller = MemoryContextSwitchTo(memory_);
    auto* copy = static_cast<Values>(palloc(shape_->natts * (sizeof(Datum) + sizeof(bool))));
    for (int i = 0; i < shape_->natts; ++i) {
        const Form_pg_attribute attribute = TupleDescAttr(shape_, i);
        NullsOf(copy)[i] = row->tts_isnull[i];
        copy[i] = attribute->attbyval || row->tts_isnull[i]
                      ? row->tts_values[i]
                      : datumCopy(row->tts_values[i], false, attribute->attlen);
    }
    MemoryContextSwitchTo(caller);
    return copy;
}

TupleTableSlot* RowSorter::StoreInSlot(Values row) const {
    for (int i = 0; i < shape_->natts; ++i) {
        slot_->tts_values[i] = row[i];
        slot_->tts_isnull[i] = NullsOf(row)[i];
    }
    return slot_;
}

// Makes room for one more row, and one more group.
void RowSorter::Grow() {
    if (size_ == capacity_) {
        capacity_ = std::max(kFirstCapacity, 2 * capacity_);
        entries_ = Resize(memory_, entries_, capacity_);
    }
    if (group_count_ < group_capacity_) {
        return;
    }
    group_capacity_ = std::max(kFirstCapacity, 2 * group_capacity_);
    groups_ = Resize(memory_, groups_, group_capacity_);
    const uint32_t buckets = 2 * group_capacity_;
    buckets_ = Resize(memory_, buckets_, buckets);
    std::fill_n(buckets_, buckets, 0);
    for (uint32_t group = 0; group < group_count_; ++group) {
        CHECK_FOR_INTERRUPTS();
        uint32_t bucket = groups_[group].hash;
        while (buckets_[bucket & (buckets - 1)] != 0) {
            ++bucket;
        }
        buckets_[bucket & (buckets - 1)] = group + 1;
    }
}

inline int RowSorter::Compare(const Group& a, const Group& b) const {
    const int order = partition_keys_ > 0 ? order_.CompareFirst(a.key, b.key) : 0;
    return order != 0 || partition_keys_ <= 1 ? order : Compare(a.first, b.first, 1, partition_keys_);
}

uint32_t RowSorter::FindGroup(Values row) {
    ACER_ASSERT(group_count_ < group_capacity_);
    uint32_t hash = 0;
    for (int key = 0; key < partition_keys_; ++key) {
        const int i = order_.column(key);
        const Form_pg_attribute attribute = TupleDescAttr(shape_, i);
        if (!NullsOf(row)[i]) {
            hash = hash_combine(hash, datum_image_hash(row[i], attribute->attbyval, attribute->attlen));
        }
    }
    const Group own{row, {row[order_.column(0)], NullsOf(row)[order_.column(0)]}, hash, 1};
    for (uint32_t place = hash;; ++place) {
        uint32_t& bucket = buckets_[place & (2 * group_capacity_ - 1)];
        if (bucket == 0) {
            groups_[group_count_] = own;
            bucket = ++group_count_;
            return bucket - 1;
        }
        Group& group = groups_[bucket - 1];
        if (group.hash == hash && Compare(group, own) == 0) {
            ++group.count;
            return bucket - 1;
        }
    }
}

void RowSorter::Sort() {
    if (in_server_sort_) {
        tuplesort_performsort(server_sort_);
        return;
    }
    ranked_ = Allocate<Group*>(memory_, group_count_);
    for (uint32_t group = 0; group < group_count_; ++group) {
        ranked_[group] = &groups_[group];
    }
    qsort_interruptible(
        static_cast<void*>(ranked_), group_count_, sizeof(Group*),
        [](const void* a, const void* b, void* argument) {
            return static_cast<const RowSorter*>(argument)->Compare(**static_cast<Group* const*>(a),
                                                                    **static_cast<Group* const*>(b));
        },
        this);
    for (uint32_t rank = 0, begin = 0; rank < group_count_; ++rank) {
        begin += std::exchange(ranked_[rank]->count, begin);
    }
    sorted_ = Allocate<Values>(memory_, size_ + kPrefetchDistance);
    std::fill_n(sorted_ + size_, kPrefetchDistance, nullptr);
    for (uint32_t i = 0; i < size_; ++i) {
        CHECK_FOR_INTERRUPTS();
        sorted_[groups_[entries_[i].group].count++] = entries_[i].row;
    }
}

TupleTableSlot* RowSorter::Next() {
    if (in_server_sort_) {
        return NextOfServerSort();
    }
    starts_partition_ = next_row_ == partition_end_;
    if (starts_partition_) {
        if (next_group_ == group_count_) {
            return nullptr;
        }
        SortNextPartition();
    }
    __builtin_prefetch(sorted_[next_row_ + kPrefetchDistance]);
    return StoreInSlot(sorted_[next_row_++]);
}

TupleTableSlot* RowSorter::NextOfServerSort() {
    if (!tuplesort_gettupleslot(server_sort_, true, false, server_row_, nullptr)) {
        return nullptr;
    }
    slot_getallattrs(server_row_);
    starts_partition_ = !std::exchange(has_given_row_, true) ||
                        order_.Compare(partition_start_.row(), server_row_, partition_keys_) != 0;
    if (starts_partition_) {
        partition_start_.Keep(server_row_);
    }
    return server_row_;
}

void RowSorter::SortNextPartition() {
    ACER_ASSERT(next_row_ == partition_end_ && next_group_ < group_count_);
    const Group& first = *ranked_[next_group_];
    do {
        partition_end_ = ranked_[next_group_++]->count;
    } while (next_group_ < group_count_ && Compare(first, *ranked_[next_group_]) == 0);
    SortRows(sorted_ + next_row_, partition_end_ - next_row_);
    if (roots_ != nullptr) {
        SortTiesOnOnePage(sorted_ + next_row_, partition_end_ - next_row_);
    }
}

void RowSorter::SortRows(Values* rows, int64_t count) const {
    if (SortByInsertion(rows, count)) {
        return;
    }
    qsort_interruptible(
        static_cast<void*>(rows), count, sizeof(Values),
        [](const void* a, const void* b, void* argument) {
            const RowSorter& sorter = *static_cast<const RowSorter*>(argument);
            return sorter.Compare(*static_cast<const Values*>(a), *static_cast<const Values*>(b),
                                  sorter.partition_keys_, sorter.order_.size());
        },
        const_cast<RowSorter*>(this));
}

void RowSorter::SortTiesOnOnePage(Values* rows, int64_t count) const {
    for (int64_t first = 0, past = 1; first < count; first = past++) {
        CHECK_FOR_INTERRUPTS();
        while (past < count && RootPositions::ShareAPage(rows[first], rows[past]) &&
               Compare(rows[first], rows[past], partition_keys_, order_.size() - 1) == 0) {
            ++past;
        }
        if (past - first > 1 && roots_->MayBeRoot(rows[first])) {
            std::for_each(rows + first, rows + past, [&](Values row) { roots_->Resolve(row); });
            SortRows(rows + first, past - first);
        }
    }
}

void RowSorter::AddToServerSort(TupleTableSlot* row) const {
    if (roots_ != nullptr) {
        roots_->Resolve(row->tts_values);
    }
    tuplesort_puttupleslot(server_sort_, row);
}

// Returns false, with the rows in some order, if that is too much work.
bool RowSorter::SortByInsertion(Values* rows, int64_t count) const {
    int64_t moves = 0;
    for (int64_t i = 1; i < count; ++i) {
        if (moves > kFreeMoves + kMovesPerRow * i) {
            return false;
        }
        CHECK_FOR_INTERRUPTS();
        __builtin_prefetch(rows[i + kPrefetchDistance]);
        for (int64_t j = i; j > 0 && Compare(rows[j - 1], rows[j], partition_keys_, order_.size()) > 0; --j) {
            std::swap(rows[j - 1], rows[j]);
            ++moves;
        }
    }
    return true;
}

void RowSorter::StartServerSort() {
    if (server_sort_ == nullptr) {
        server_sort_ = order_.BeginSort(shape_);
        server_row_ = MakeSingleTupleTableSlot(shape_, &TTSOpsMinimalTuple);
        partition_start_ = RowCopy(shape_);
    } else {
        tuplesort_reset(server_sort_);
    }
    in_server_sort_ = true;
}

}  // namespace acer
