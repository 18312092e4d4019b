// RowCopy keeps one row while its source moves on. It lives in CurrentMemoryContext, and every method may
// raise a server error.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "executor/executor.h"
#include "utils/datum.h"
}

namespace acer {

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
            CopyReferencedValues();
        }
        return slot_;
    }

private:
    void CopyReferencedValues() {
        MemoryContextReset(memory_);
        MemoryContext caller = MemoryContextSwitchTo(memory_);
        for (int column = 0; column < slot_->tts_nvalid; ++column) {
            const Form_pg_attribute attribute = TupleDescAttr(slot_->tts_tupleDescriptor, column);
            if (!attribute->attbyval && !slot_->tts_isnull[column]) {
                slot_->tts_values[column] = datumCopy(slot_->tts_values[column], false, attribute->attlen);
            }
        }
        MemoryContextSwitchTo(caller);
    }

    TupleTableSlot* slot_ = nullptr;
    MemoryContext memory_ = nullptr;  // null if every value is passed by value
};

}  // namespace acer
