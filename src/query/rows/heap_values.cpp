#include "query/rows/heap_values.h"

#include <utility>

extern "C" {
#include "access/tableam.h"
#include "utils/datum.h"
}

namespace acer {

void HeapValues::AddTable(size_t place, Relation table, std::vector<AttrNumber> attributes) {
    tables_.resize(std::max(tables_.size(), place + 1));
    tables_[place] = {table, std::move(attributes)};
}

uint64_t HeapValues::Visit(uint64_t position) {
    const size_t place = code_.PlaceOf(position);
    if (current_ != &tables_[place]) {
        Leave();
        current_ = &tables_[place];
    }
    if (current_->fetch == nullptr) {
        MemoryContext caller = MemoryContextSwitchTo(memory_);
        current_->row = table_slot_create(current_->relation, nullptr);
        current_->fetch = table_index_fetch_begin(current_->relation);
        MemoryContextSwitchTo(caller);
    }
    ++visits_;
    ItemPointerData pointer = ToItemPointer(code_.TidOf(position));
    bool call_again = false;
    if (!table_index_fetch_tuple(current_->fetch, &pointer, snapshot_, current_->row, &call_again, nullptr)) {
        ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
                errmsg("an acer index has an event that table \"%s\" lacks",
                       RelationGetRelationName(current_->relation)),
                errhint("Please REINDEX the table."));
    }
    return code_.Encode(place, ToTid(current_->row->tts_tid));
}

NullableDatum HeapValues::Read(int column) const {
    NullableDatum result{};
    result.value = slot_getattr(current_->row, current_->attributes[column], &result.isnull);
    return result;
}

void HeapValues::Leave() {
    if (const Table* table = std::exchange(current_, nullptr)) {
        ExecClearTuple(table->row);
        table_index_fetch_reset(table->fetch);
    }
}

NullableDatum HeapValues::Get(uint64_t position, int column) {
    Visit(position);
    NullableDatum result = Read(column);
    const auto* type = TupleDescAttr(current_->row->tts_tupleDescriptor, current_->attributes[column] - 1);
    result.value = result.isnull ? 0 : datumCopy(result.value, type->attbyval, type->attlen);
    Leave();
    return result;
}

void HeapValues::Close() {
    Leave();
    for (Table& table : tables_) {
        if (table.fetch != nullptr) {
            ExecDropSingleTupleTableSlot(table.row);
            table_index_fetch_end(std::exchange(table.fetch, nullptr));
        }
    }
}

}  // namespace acer
