#include "query/rows/partition_numbers.h"

#include <optional>

#include "expr/time_units.h"

extern "C" {
#include "common/hashfn.h"
#include "utils/datum.h"
}

namespace acer {
namespace {

constexpr uint64_t kSignBit = uint64_t{1} << 63;

// An integer key is its own number, and null is one more than the greatest. None if there is no such number.
std::optional<NumberRange> NumberByInteger(std::span<NumberedRow> rows, const RowLayout& layout, Oid type) {
    const int column = layout.order().column(0);
    NumberRange range{UINT64_MAX, 0};
    bool has_null = false;
    for (NumberedRow& numbered : rows) {
        if (NullsOf(numbered.row, layout)[column]) {
            has_null = true;
        } else {
            numbered.key = static_cast<uint64_t>(ToInteger(type, numbered.row[column])) ^ kSignBit;
            range = {std::min(range.least, numbered.key), std::max(range.greatest, numbered.key)};
        }
    }
    if (!has_null) {
        return range;
    }
    if (range.greatest == UINT64_MAX) {
        return std::nullopt;
    }
    ++range.greatest;
    for (NumberedRow& numbered : rows) {
        numbered.key = NullsOf(numbered.row, layout)[column] ? range.greatest : numbered.key;
    }
    return NumberRange{std::min(range.least, range.greatest), range.greatest};
}

// Groups the rows by a hash of their keys' bytes, and sorts only the groups. A partition may consist of
// several, as with the keys 1.0 and 1.00.
class Grouper {
public:
    explicit Grouper(const RowLayout& layout) : layout_(layout), order_(layout.order()) {}

    NumberRange Number(std::span<NumberedRow> rows) {
        for (NumberedRow& numbered : rows) {
            CHECK_FOR_INTERRUPTS();
            numbered.key = FindGroup(numbered.row);
        }
        const uint32_t greatest = Rank();
        for (NumberedRow& numbered : rows) {
            numbered.key = groups_[numbered.key].rank;
        }
        return {0, greatest};
    }

private:
    static constexpr uint32_t kFirstCapacity = 64;

    struct Group {
        PackedRow first;
        NullableDatum key;  // the first key, so that most comparisons need not visit the row
        uint32_t hash;
        uint32_t rank;
    };

    int Compare(const Group& a, const Group& b) const {
        const int order = order_.CompareKey(0, a.key, b.key);
        return order != 0 ? order
                          : order_.Compare(a.first, NullsOf(a.first, layout_), b.first,
                                           NullsOf(b.first, layout_), 1, layout_.partition_keys());
    }

    uint32_t HashOf(PackedRow row) const {
        uint32_t hash = 0;
        for (int key = 0; key < layout_.partition_keys(); ++key) {
            const int column = order_.column(key);
            const Form_pg_attribute attribute = TupleDescAttr(layout_.shape(), column);
            if (!NullsOf(row, layout_)[column]) {
                hash =
                    hash_combine(hash, datum_image_hash(row[column], attribute->attbyval, attribute->attlen));
            }
        }
        return hash;
    }

    uint32_t FindGroup(PackedRow row) {
        if (count_ == capacity_) {
            Grow();
        }
        const Group own{
            row, {row[order_.column(0)], NullsOf(row, layout_)[order_.column(0)]}, HashOf(row), 0};
        for (uint32_t place = own.hash;; ++place) {
            uint32_t& bucket = buckets_[place & (2 * capacity_ - 1)];
            if (bucket == 0) {
                groups_[count_] = own;
                bucket = ++count_;
                return bucket - 1;
            }
            if (groups_[bucket - 1].hash == own.hash && Compare(groups_[bucket - 1], own) == 0) {
                return bucket - 1;
            }
        }
    }

    void Grow() {
        capacity_ = std::max(kFirstCapacity, 2 * capacity_);
        groups_ =
            groups_ == nullptr ? palloc_array(Group, capacity_) : repalloc_array(groups_, Group, capacity_);
        if (buckets_ != nullptr) {
            pfree(buckets_);
        }
        buckets_ = palloc0_array(uint32_t, size_t{2} * capacity_);
        for (uint32_t group = 0; group < count_; ++group) {
            CHECK_FOR_INTERRUPTS();
            uint32_t place = groups_[group].hash;
            while (buckets_[place & (2 * capacity_ - 1)] != 0) {
                ++place;
            }
            buckets_[place & (2 * capacity_ - 1)] = group + 1;
        }
    }

    // Returns the greatest rank.
    uint32_t Rank() {
        auto** sorted = palloc_array(Group*, count_);
        for (uint32_t group = 0; group < count_; ++group) {
            sorted[group] = &groups_[group];
        }
        qsort_interruptible(
            static_cast<void*>(sorted), count_, sizeof(Group*),
            [](const void* a, const void* b, void* grouper) {
                return static_cast<const Grouper*>(grouper)->Compare(**static_cast<Group* const*>(a),
                                                                     **static_cast<Group* const*>(b));
            },
            this);
        uint32_t rank = 0;
        for (uint32_t next = 1; next < count_; ++next) {
            CHECK_FOR_INTERRUPTS();
            sorted[next]->rank = rank += Compare(*sorted[next - 1], *sorted[next]) != 0 ? 1 : 0;
        }
        return rank;
    }

    const RowLayout& layout_;
    const SortOrder& order_;
    uint32_t capacity_ = 0;
    uint32_t count_ = 0;
    Group* groups_ = nullptr;
    uint32_t* buckets_ = nullptr;  // twice as many as there is room for groups: a group's number plus one
};

}  // namespace

NumberRange NumberPartitions(std::span<NumberedRow> rows, const RowLayout& layout) {
    ACER_ASSERT(layout.partition_keys() > 0 && !rows.empty());
    const Oid type = TupleDescAttr(layout.shape(), layout.order().column(0))->atttypid;
    const std::optional<NumberRange> range = layout.partition_keys() == 1 && HasIntegerUnits(type)
                                                 ? NumberByInteger(rows, layout, type)
                                                 : std::nullopt;
    return range ? *range : Grouper(layout).Number(rows);
}

}  // namespace acer
