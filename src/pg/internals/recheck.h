// Scans whose rows are computed, in the recheck of a row that another transaction has changed (EvalPlanQual).
#pragma once

#include <utility>

#include "pg/runtime/server.h"

extern "C" {
#include "executor/executor.h"
}

namespace acer::pg {

// ExecScan() for a node that has no table of its own, and none beneath it that the statement locks or
// changes. In a recheck it is to run as usual. Before 15.15, 16.11, 17.7 and 18.1 the server takes any such
// scan, a foreign one too, for a join of the rechecked rows, and never asks it for its own. So the recheck is
// hidden from the node and from those beneath it. May raise a server error.
inline TupleTableSlot* ScanComputedRows(ScanState* node, ExecScanAccessMtd next) {
    EPQState* recheck = std::exchange(node->ps.state->es_epq_active, nullptr);
    TupleTableSlot* row = ExecScan(node, next, [](ScanState*, TupleTableSlot*) { return true; });
    node->ps.state->es_epq_active = recheck;
    return row;
}

}  // namespace acer::pg
