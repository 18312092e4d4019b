#include "query/rows/packed_format.h"

#include "expr/fixed_point.h"

extern "C" {
#include "utils/numeric.h"
}

namespace acer {

NullableDatum PackedColumn::Unpack(uint64_t stored) const {
    ACER_ASSERT(form != Form::kBytes);
    if (form == Form::kInHeap) {
        return heap->Get(stored, heap_column);
    }
    if (form != Form::kNumeric) {
        return {form == Form::kPooled ? pool->Get(stored) : stored, false};
    }
    const FixedPoint number = FixedPoint::Unpack(stored);
    return {FixedPoint::IsUnfit(stored)
                ? pool->Get(number.digits)
                : NumericGetDatum(int64_div_fast_to_numeric(number.digits, number.scale)),
            false};
}

}  // namespace acer
