// Tells which scan of a table gave a plan's latest row, and where that row lies. Asking for ctid as a
// column would rule out an index-only scan, and a UNION ALL has no such column.
//
// The plan consists of scans of tables, beneath only Append, MergeAppend, Result and SubqueryScan nodes.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "access/relscan.h"
#include "lib/binaryheap.h"
#include "nodes/execnodes.h"
}

namespace acer::pg {

inline const ScanState* ScanOfLatestRow(const PlanState* plan) {
    for (;;) {
        switch (nodeTag(plan)) {
            case T_AppendState: {
                const auto* append = reinterpret_cast<const AppendState*>(plan);
                plan = append->appendplans[append->as_whichplan];
                break;
            }
            case T_MergeAppendState: {
                const auto* merge = reinterpret_cast<const MergeAppendState*>(plan);
                plan = merge->mergeplans[DatumGetInt32(binaryheap_first(merge->ms_heap))];
                break;
            }
            case T_SubqueryScanState:
                plan = reinterpret_cast<const SubqueryScanState*>(plan)->subplan;
                break;
            case T_ResultState:
                plan = outerPlanState(plan);
                break;
            default:
                return reinterpret_cast<const ScanState*>(plan);
        }
    }
}

// For an index-only scan this may be the root of the row's HOT chain, which is on the same page.
inline const ItemPointerData& PositionOfLatestRow(const ScanState* scan) {
    return IsA(scan, IndexOnlyScanState)
               ? reinterpret_cast<const IndexOnlyScanState*>(scan)->ioss_ScanDesc->xs_heaptid
               : scan->ss_ScanTupleSlot->tts_tid;
}

// Calls `visit` on each scan in order, also on those that the executor has pruned. May raise a server error.
template <typename Visit>
void ForEachScan(const Plan* plan, Visit& visit) {
    check_stack_depth();
    if (IsA(plan, Append) || IsA(plan, MergeAppend)) {
        const List* parts = IsA(plan, Append) ? reinterpret_cast<const ::Append*>(plan)->appendplans
                                              : reinterpret_cast<const MergeAppend*>(plan)->mergeplans;
        for (int i = 0; i < list_length(parts); ++i) {
            ForEachScan(static_cast<const Plan*>(list_nth(parts, i)), visit);
        }
    } else if (IsA(plan, SubqueryScan)) {
        ForEachScan(reinterpret_cast<const SubqueryScan*>(plan)->subplan, visit);
    } else if (!IsA(plan, Result)) {
        visit(plan);
    } else if (plan->lefttree != nullptr) {
        ForEachScan(plan->lefttree, visit);
    }
}

}  // namespace acer::pg
