#include "query/source/lead_filter.h"

#include <bit>

#include "expr/operators.h"
#include "expr/time_units.h"

extern "C" {
#include "utils/datum.h"
}

namespace acer {
namespace {

// Each row sets up to three of them, so about one row in twenty passes by chance.
constexpr size_t kBitsPerRow = 64;
constexpr uint64_t kMultiplier = 0x9e3779b97f4a7c15;

}  // namespace

LeadFilter::LeadFilter(const RowLayout& layout, std::span<const NumberedRow> leads, uint64_t span)
    : layout_(layout),
      size_bits_(static_cast<int>(std::bit_width(kBitsPerRow * (leads.size() + 1)))),
      words_(palloc0_array(uint64_t, (size_t{1} << size_bits_) / 64)) {
    for (int key = 0; key < std::min(layout.partition_keys(), 64); ++key) {
        const Form_pg_attribute attribute = TupleDescAttr(layout.shape(), layout.order().column(key));
        const Oid type = getBaseType(attribute->atttypid);
        const bool is_text =
            (type == TEXTOID || type == VARCHAROID) && IsDeterministic(attribute->attcollation);
        hashed_keys_ |= HasIntegerUnits(type) || type == UUIDOID || is_text ? uint64_t{1} << key : 0;
    }
    if (std::bit_width(span) < 62) {
        time_column_ = layout.order().column(layout.partition_keys());
        period_bits_ = static_cast<int>(std::bit_width(span));
    }
    for (const NumberedRow& lead : leads) {
        CHECK_FOR_INTERRUPTS();
        const uint64_t keys = HashOfKeys(lead.row, NullsOf(lead.row, layout));
        const auto period = static_cast<uint64_t>(PeriodOf(lead.row));
        for (const uint64_t near : {period - 1, period, period + 1}) {
            const uint64_t bit = BitOf(keys, static_cast<int64_t>(near));
            words_[bit / 64] |= uint64_t{1} << bit % 64;
        }
    }
}

uint64_t LeadFilter::HashOfKeys(const Datum* values, const bool* nulls) const {
    uint64_t hash = 0;
    for (uint64_t keys = hashed_keys_; keys != 0; keys &= keys - 1) {
        const int column = layout_.order().column(std::countr_zero(keys));
        const Form_pg_attribute attribute = TupleDescAttr(layout_.shape(), column);
        // Only the low bytes of a narrow value are sure to be set alike.
        const uint64_t own =
            nulls[column] ? 0
            : attribute->attbyval
                ? values[column] << (64 - 8 * attribute->attlen) >> (64 - 8 * attribute->attlen)
                : datum_image_hash(values[column], false, attribute->attlen);
        hash = (std::rotl(hash, 32) ^ own) * kMultiplier;
    }
    return hash;
}

int64_t LeadFilter::PeriodOf(const Datum* values) const {
    if (time_column_ < 0) {
        return 0;
    }
    const int unused = 64 - 8 * TupleDescAttr(layout_.shape(), time_column_)->attlen;
    return static_cast<int64_t>(values[time_column_] << unused) >> unused >> period_bits_;
}

uint64_t LeadFilter::BitOf(uint64_t keys, int64_t period) const {
    return (std::rotl(keys, 32) ^ static_cast<uint64_t>(period)) * kMultiplier >> (64 - size_bits_);
}

}  // namespace acer
