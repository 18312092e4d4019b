// The index access method's callbacks, which acer_handler() hands to the server.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "access/amapi.h"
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
void Rescan(IndexScanDesc scan, ScanKey keys, int count, ScanKey order_keys, int order_count);
int64 GetBitmap(IndexScanDesc scan, TIDBitmap* bitmap);
void EndScan(IndexScanDesc scan);

}  // namespace acer
