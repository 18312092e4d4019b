// aminsert: appends an event to the buffer, and seals the buffer when it is full.
#include "index/am/routines.h"
#include "index/storage/columns.h"
#include "index/storage/event_buffer.h"
#include "index/storage/operation.h"
#include "index/storage/options.h"
#include "index/storage/seal.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace acer {
namespace {

CellMaker& CellMakerOf(Relation index, IndexInfo* info) {
    static_assert(std::is_trivially_destructible_v<CellMaker>);
    if (info->ii_AmCache == nullptr) {
        const IndexColumns columns = ReadColumns(index);
        void* memory = pg::Call([&] { return MemoryContextAlloc(info->ii_Context, sizeof(CellMaker)); });
        info->ii_AmCache = std::construct_at(static_cast<CellMaker*>(memory), columns);
    }
    return *static_cast<CellMaker*>(info->ii_AmCache);
}

void InsertEvent(Relation index, CellMaker& maker, Tid tid, const Datum* values, const bool* is_null) {
    const Schema& schema = maker.columns().schema;
    std::array<uint8_t, kMaxEntrySize> entry;  // NOLINT(*-member-init): clearing it would double the cost
    const size_t size = EncodeEntry(schema, tid, maker.Make(values, is_null), entry);
    const uint64_t full_pages = AppendToBuffer(index, schema, std::span(entry).first(size));
    // If the lock is taken, whoever fills the next page tries again.
    if (full_pages >= BufferPagesOption(index) && TryLockForMaintenance(index)) {
        WithOwnMemory([&] { Seal(index, schema, BufferPagesOption(index)); });
        UnlockAfterMaintenance(index);
    }
}

}  // namespace

bool Insert(Relation index, Datum* values, bool* is_null, ItemPointer tid, Relation /*table*/,
            IndexUniqueCheck /*unique*/, bool /*unchanged*/, IndexInfo* info) {
    pg::Enter([&] {
        ReportingDamage(index,
                        [&] { InsertEvent(index, CellMakerOf(index, info), ToTid(*tid), values, is_null); });
    });
    return false;
}

}  // namespace acer
