// LeadFilter is a Bloom filter of the partitions and times that are near the anchor's rows. Where those rows
// are all in memory, it spares the other streams from sorting most of theirs. It lives in
// CurrentMemoryContext, and every method may raise a server error.
#pragma once

#include <bit>
#include <optional>

#include "query/analysis/planned_clause.h"
#include "query/rows/partition_numbers.h"

extern "C" {
#include "utils/datum.h"
}

namespace acer {

class LeadFilter {
public:
    // The rows of a match agree in the `key_columns` of the layout. No window reaches further than `span`
    // from its row; UINT64_MAX if time is not to count.
    LeadFilter(const RowLayout& layout, std::span<const int> key_columns, std::span<const NumberedRow> leads,
               const PlannedAnchor& anchor, uint64_t span);

    bool MayBeNear(const TupleTableSlot* row) const {
        const uint64_t bit = BitOf(HashOfKeys(row->tts_values, row->tts_isnull), PeriodOf(row->tts_values));
        return HasNullTime(row->tts_isnull) || (words_[bit / 64] >> bit % 64 & 1) != 0;
    }

private:
    static constexpr uint64_t kMultiplier = 0x9e3779b97f4a7c15;

    struct Column {
        int number;
        int length;  // as in pg_attribute
        bool by_value;

        // Only the low bytes of a narrow value are sure to be set.
        int64_t Integer(const Datum* values) const {
            return static_cast<int64_t>(values[number] << (64 - 8 * length)) >> (64 - 8 * length);
        }
    };

    Column ColumnOf(int number) const;
    uint64_t HashOfKeys(const Datum* values, const bool* nulls) const {
        uint64_t hash = 0;
        for (const Column& key : keys_) {
            const uint64_t own = nulls[key.number] ? 0
                                 : key.by_value    ? key.Integer(values)
                                                   : datum_image_hash(values[key.number], false, key.length);
            hash = (std::rotl(hash, 32) ^ own) * kMultiplier;
        }
        return hash;
    }
    bool HasNullTime(const bool* nulls) const { return time_ && nulls[time_->number]; }
    uint64_t PeriodOf(const Datum* values) const {
        return time_ ? time_->Integer(values) >> period_bits_ : 0;
    }
    uint64_t BitOf(uint64_t keys, uint64_t period) const {
        return (std::rotl(keys, 32) ^ period) * kMultiplier >> (64 - size_bits_);
    }

    const RowLayout& layout_;
    std::span<Column> keys_;  // those whose equal values have the same bytes
    std::optional<Column> time_;
    int period_bits_ = 0;  // time is cut into periods of at least `span`
    int size_bits_;
    uint64_t* words_;
};

}  // namespace acer
