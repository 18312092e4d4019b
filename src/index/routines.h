// The access method's routines, each in the file of its name, and what they share.
#pragma once

#include "cluster/bytes.h"
#include "cluster/frame_codec.h"
#include "cluster/range_bitmap.h"
#include "pg/memory.h"

extern "C" {
#include "access/amapi.h"
#include "utils/memutils.h"
#include "utils/rel.h"
}

namespace acer {

IndexBuildResult* Build(Relation table, Relation index, IndexInfo* info);
char* BuildPhaseName(int64 phase);
void BuildEmpty(Relation index);
bool Insert(Relation index, Datum* values, bool* is_null, ItemPointer tid, Relation table,
            IndexUniqueCheck unique, bool unchanged, IndexInfo* info);
IndexBulkDeleteResult* BulkDelete(IndexVacuumInfo* info, IndexBulkDeleteResult* stats,
                                  IndexBulkDeleteCallback is_dead, void* state);
IndexBulkDeleteResult* VacuumCleanup(IndexVacuumInfo* info, IndexBulkDeleteResult* stats);
bool Validate(Oid operator_class);
void EstimateCost(PlannerInfo* root, IndexPath* path, double loops, Cost* startup, Cost* total,
                  Selectivity* selectivity, double* correlation, double* pages);

// In bitmap_scan.cpp.
IndexScanDesc BeginScan(Relation index, int keys, int order_keys);
void Rescan(IndexScanDesc scan, ScanKey keys, int count, ScanKey order_keys, int order_count);
int64 GetBitmap(IndexScanDesc scan, TIDBitmap* bitmap);
void EndScan(IndexScanDesc scan);

// Only a build may ask: ALTER INDEX changes the option, but not what the metapage says.
bool EventTypeOption(Relation index);
// So many full pages of the buffer are sealed together.
uint64_t BufferPagesOption(Relation index);
Codec CodecOption(Relation index);
Kernel KernelSetting();
size_t MaintenanceMemory();

// Runs `body`, and tells the user of any damage that it finds.
template <typename Body>
auto ReportingDamage(Relation index, Body body) {
    try {
        return body();
    } catch (const Damage& damage) {
        throw Error(sqlstate::kIndexCorrupted,
                    std::string("index \"") + RelationGetRelationName(index) + "\" is damaged")
            .Detail(damage.what())
            .Hint("Please REINDEX it.");
    }
}

// Runs `body` with memory of its own for Vectors. After an error the abort frees it.
template <typename Body>
void WithOwnMemory(Body body) {
    MemoryContext context = pg::Call([] {
        return AllocSetContextCreate(CurrentMemoryContext, "acer index maintenance", ALLOCSET_DEFAULT_SIZES);
    });
    {
        const pg::MemoryScope scope(context);
        body();
    }
    MemoryContextDelete(context);
}

}  // namespace acer
