// Makes a scan that computes its rows work during EvalPlanQual, the recheck of a concurrently changed row.
#pragma once

#include <algorithm>
#include <utility>

#include "pg/runtime/server.h"

extern "C" {
#include "executor/executor.h"
}

namespace acer::pg {

// ExecScan() for a node that has no table of its own, and none beneath it that the statement locks or
// changes. Such a node must run as usual during a recheck. But before 15.15, 16.11, 17.7 and 18.1 the server
// takes any such scan, even a foreign one, for a pushed-down join of the rechecked rows, and never calls
// `next`. So the recheck is hidden from the node and its children. May raise a server error.
inline TupleTableSlot* ScanComputedRows(ScanState* node, ExecScanAccessMtd next) {
    EPQState* recheck = std::exchange(node->ps.state->es_epq_active, nullptr);
    TupleTableSlot* row = ExecScan(node, next, [](ScanState*, TupleTableSlot*) { return true; });
    node->ps.state->es_epq_active = recheck;
    return row;
}

// For such a `next`: fills the node's scan slot with the columns of `row` from `first` on, or clears it if
// `row` is null.
inline TupleTableSlot* StoreComputedRow(ScanState* node, TupleTableSlot* row, int first) {
    TupleTableSlot* slot = ExecClearTuple(node->ss_ScanTupleSlot);
    if (row == nullptr) {
        return slot;
    }
    slot_getallattrs(row);
    std::copy_n(row->tts_values + first, slot->tts_tupleDescriptor->natts, slot->tts_values);
    std::copy_n(row->tts_isnull + first, slot->tts_tupleDescriptor->natts, slot->tts_isnull);
    return ExecStoreVirtualTuple(slot);
}

}  // namespace acer::pg
