#include "query/source/lead_filter.h"

#include "expr/operators.h"
#include "expr/time_units.h"

namespace acer {
namespace {

// Each row sets up to three of them, so about one row in twenty passes by chance.
constexpr size_t kBitsPerRow = 64;

}  // namespace

LeadFilter::LeadFilter(const RowLayout& layout, std::span<const int> key_columns,
                       std::span<const NumberedRow> leads, const PlannedAnchor& anchor, uint64_t span)
    : layout_(layout),
      size_bits_(static_cast<int>(std::bit_width(kBitsPerRow * (leads.size() + 1)))),
      words_(palloc0_array(uint64_t, (size_t{1} << size_bits_) / 64)) {
    auto* keys = palloc_array(Column, key_columns.size());
    for (const int number : key_columns) {
        const Form_pg_attribute attribute = TupleDescAttr(layout.shape(), number);
        const Oid type = getBaseType(attribute->atttypid);
        const bool is_text =
            (type == TEXTOID || type == VARCHAROID) && IsDeterministic(attribute->attcollation);
        if (HasIntegerUnits(type) || type == UUIDOID || is_text) {
            keys[keys_.size()] = ColumnOf(number);
            keys_ = {keys, keys_.size() + 1};
        }
    }
    if (std::bit_width(span) < 62) {
        time_ = ColumnOf(layout.order().column(layout.partition_keys()));
        period_bits_ = static_cast<int>(std::bit_width(span));
    }
    for (const NumberedRow& lead : leads) {
        CHECK_FOR_INTERRUPTS();
        const uint64_t hash = HashOfKeys(lead.row, NullsOf(lead.row, layout));
        const uint64_t period = PeriodOf(lead.row);
        for (const uint64_t near :
             {period - (anchor.needs_earlier ? 1 : 0), period, period + (anchor.needs_later ? 1 : 0)}) {
            const uint64_t bit = BitOf(hash, near);
            words_[bit / 64] |= uint64_t{1} << bit % 64;
        }
    }
}

LeadFilter::Column LeadFilter::ColumnOf(int number) const {
    const Form_pg_attribute attribute = TupleDescAttr(layout_.shape(), number);
    return {number, attribute->attlen, attribute->attbyval};
}

}  // namespace acer
