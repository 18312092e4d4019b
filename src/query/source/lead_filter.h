// LeadFilter is a Bloom filter of the partitions and times that are near the anchor's rows. Where those rows
// are all in memory, it spares the other streams from sorting most of theirs. It lives in
// CurrentMemoryContext, and every method may raise a server error.
#pragma once

#include "query/analysis/planned_clause.h"
#include "query/rows/partition_numbers.h"

namespace acer {

class LeadFilter {
public:
    // No window reaches further than `span` from its row; UINT64_MAX if time is not to count.
    LeadFilter(const RowLayout& layout, std::span<const NumberedRow> leads, uint64_t span);

    bool MayBeNear(const TupleTableSlot* row) const {
        const uint64_t bit = BitOf(HashOfKeys(row->tts_values, row->tts_isnull), PeriodOf(row->tts_values));
        return HasNullTime(row->tts_isnull) || (words_[bit / 64] >> bit % 64 & 1) != 0;
    }

private:
    uint64_t HashOfKeys(const Datum* values, const bool* nulls) const;
    bool HasNullTime(const bool* nulls) const { return time_column_ >= 0 && nulls[time_column_]; }
    int64_t PeriodOf(const Datum* values) const;
    uint64_t BitOf(uint64_t keys, int64_t period) const;

    const RowLayout& layout_;
    uint64_t hashed_keys_ = 0;  // a bit for each key whose equal values have the same bytes
    int time_column_ = -1;
    int period_bits_ = 0;  // time is cut into periods of at least `span`
    int size_bits_;
    uint64_t* words_;
};

}  // namespace acer
