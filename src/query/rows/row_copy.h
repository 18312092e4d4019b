// RowCopy keeps one row while its source moves on. It lives in CurrentMemoryContext, and every method may
// raise a server error.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "executor/executor.h"
#include "utils/datum.h"
}

namespace acer {

// Makes the values that are passed by reference point to copies in `memory`.
inline void CopyReferencedValues(TupleDesc shape, Datum* values, const bool* nulls, MemoryContext memory) {
    MemoryContext caller = MemoryContextSwitchTo(memory);
    for (int column = 0; column < shape->natts; ++column) {
        const Form_pg_attribute attribute = TupleDescAttr(shape, column);
        if (!attribute->attbyval && !nulls[column]) {
            values[column] = datumCopy(values[column], false, attribute->attlen);
        }
    }
    MemoryContextSwitchTo(caller);
}

class RowCopy {
public:
    RowCopy() = default;
    explicit RowCopy(TupleDesc shape) : slot_(MakeSingleTupleTableSlot(shape, &TTSOpsVirtual)) {
        ExecStoreAllNullTuple(slot_);
        for (int column = 0; column < shape->natts && memory_ == nullptr; ++column) {
            if (!TupleDescAttr(shape, column)->attbyval) {
                memory_ = AllocSetContextCreate(CurrentMemoryContext, "acer row", ALLOCSET_SMALL_SIZES);
            }
        }
    }

    TupleTableSlot* row() const { return slot_; }

    // `row` is deformed, and has the same shape.
    TupleTableSlot* Keep(const TupleTableSlot* row) {
        const TupleDesc shape = slot_->tts_tupleDescriptor;
        for (int column = 0; column < shape->natts; ++column) {
            slot_->tts_values[column] = row->tts_values[column];
            slot_->tts_isnull[column] = row->tts_isnull[column];
        }
        if (memory_ != nullptr) {
            MemoryContextReset(memory_);
            CopyReferencedValues(shape, slot_->tts_values, slot_->tts_isnull, memory_);
        }
        return slot_;
    }

private:
    TupleTableSlot* slot_ = nullptr;
    MemoryContext memory_ = nullptr;  // null if every value is passed by value
};

}  // namespace acer
