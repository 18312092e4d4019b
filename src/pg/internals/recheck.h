// Makes a scan that computes its rows work during EvalPlanQual, the recheck of a concurrently changed row.
#pragma once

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

}  // namespace acer::pg
