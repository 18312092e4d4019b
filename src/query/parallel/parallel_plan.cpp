#include "query/parallel/parallel_plan.h"

#include "lowered/markers.h"
#include "pg/trees/nodes.h"
#include "query/analysis/live_tables.h"
#include "query/analysis/replaced_paths.h"

extern "C" {
#include "catalog/pg_proc.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "parser/parsetree.h"
}

namespace acer {
namespace {

// Every process runs the whole scan, which pays only if it keeps many of its rows. In units of
// cpu_tuple_cost.
constexpr double kMostScanCostPerRow = 30;

// A volatile function is refused even if it is parallel safe, because several processes test each row.
bool NeedsLeader(Oid function, void*) {
    return func_parallel(function) != PROPARALLEL_SAFE || func_volatile(function) == PROVOLATILE_VOLATILE;
}

// Like is_parallel_safe(), which would refuse the marker calls although they are never run.
bool WorkersCanEvaluate(List* expressions) {
    bool can = true;
    pg::Walk(expressions, [&](Node* node) {
        can = can && !IsA(node, SubPlan) && !IsA(node, AlternativeSubPlan) && !IsA(node, CoerceToDomain) &&
              !(IsA(node, Param) && As<Param>(node)->paramkind != PARAM_EXTERN) &&
              (MarkerOf(node) != Marker::kNone || !check_functions_in_node(node, NeedsLeader, nullptr));
        return can;
    });
    return can;
}

// Whether a LIMIT or a cursor may want only the first rows. Workers find all their rows before any is
// returned, which would then be wasted. A subquery beneath a join gets no tuple_fraction, so look at the
// outer queries too.
bool MayStopEarly(const PlannerInfo* root) {
    for (const PlannerInfo* level = root; level != nullptr; level = level->parent_root) {
        const Query* query = level->parse;
        bool is_pattern = false;
        pg::Walk(query->havingQual,
                 [&](Node* node) { return !(is_pattern |= MarkerOf(node) == Marker::kRecognize); });
        if (!is_pattern && (query->hasAggs || query->groupClause != NIL || query->sortClause != NIL)) {
            return false;
        }
        if (level->tuple_fraction > 0) {
            return true;
        }
    }
    return false;
}

}  // namespace

int PlanWorkers(PlannerInfo* root, RelOptInfo* source, List* expressions, bool scans) {
    const RangeTblEntry* entry = planner_rt_fetch(source->relid, root);
    // Each worker runs the source's plan, which another extension's scan may not allow.
    if (MayStopEarly(root) || entry->inh || entry->tablesample != nullptr || ScanIsReplaced(source)) {
        return 0;
    }
    if (scans && parallel_setup_cost > 0 &&
        source->cheapest_total_path->total_cost > source->rows * kMostScanCostPerRow * cpu_tuple_cost) {
        return 0;
    }
    const int workers = compute_parallel_worker(source, source->pages, -1, max_parallel_workers_per_gather);
    const bool safe = workers > 0 && get_rel_persistence(entry->relid) != RELPERSISTENCE_TEMP &&
                      WorkersCanEvaluate(expressions) && WorkersCanEvaluate(QualsOf(source));
    return safe ? workers : 0;
}

}  // namespace acer
