#include "query/plan/scan_costs.h"

#include "pg/trees/nodes.h"
#include "query/analysis/live_tables.h"

extern "C" {
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/selfuncs.h"
}

namespace acer {
namespace {

// These are in units of cpu_tuple_cost.
constexpr double kRescanCost = 10;
// With no upper bound, a B-tree tests the rest of the leaf page before it returns a row.
constexpr double kLeafPageCost = 40;
constexpr double kRejectionCost = 2;

// A probe that no index narrows reads the same rows for every window. That gains little if there are as few
// windows as expected, and takes quadratic time if there are not. So it counts as this many times its cost.
constexpr double kBlindProbeRisk = 100;

// Whether an index looks up a parameter, for a scan or a part of a bitmap.
bool IsNarrowed(const Path* path) {
    check_stack_depth();
    switch (nodeTag(path)) {
        case T_IndexPath:
            for (const IndexClause* clause : Each<IndexClause>(As<IndexPath>(path)->indexclauses)) {
                if (!bms_is_empty(pull_paramids(clause->rinfo->clause))) {
                    return true;
                }
            }
            return false;
        case T_BitmapHeapPath:
            return IsNarrowed(As<BitmapHeapPath>(path)->bitmapqual);
        case T_BitmapAndPath:
        case T_BitmapOrPath: {
            const bool needs_all = IsA(path, BitmapOrPath);
            for (const Path* part : Each<Path>(needs_all ? As<BitmapOrPath>(path)->bitmapquals
                                                         : As<BitmapAndPath>(path)->bitmapquals)) {
                if (IsNarrowed(part) != needs_all) {
                    return !needs_all;
                }
            }
            return needs_all;
        }
        default:
            return false;
    }
}

// A partition of a page or so is best read whole.
bool IsBlind(const Path* path) {
    const bool is_scan = IsA(path, IndexPath) || IsA(path, BitmapHeapPath) || path->pathtype == T_SeqScan;
    return is_scan && path->parent->pages > 1 && !IsNarrowed(path);
}

IndexPath* CostedForLoops(PlannerInfo* root, const IndexPath* path, double loops) {
    IndexPath* copy = pg::New(*path);
    cost_index(copy, root, loops, false);
    return copy;
}

// The planner's guess for a range of time is replaced by its real share.
Cost ScaledToRange(const Path* scan, const IndexPath* index, const Probing& probing) {
    bool uses_range = false;
    for (const IndexClause* clause :
         Each<IndexClause>(probing.time_bound != nullptr ? index->indexclauses : NIL)) {
        uses_range |= bms_is_member(probing.time_bound->paramid, pull_paramids(clause->rinfo->clause));
    }
    const double scale = uses_range && scan->rows > 1
                             ? std::max(probing.time_share / DEFAULT_RANGE_INEQ_SEL, 1 / scan->rows)
                             : 1;
    return scan->startup_cost + scale * (scan->total_cost - scan->startup_cost);
}

Cost CostOfAppend(PlannerInfo* root, const Path* path, const List* parts, const Probing& probing) {
    bool is_pruned = false;
    for (const Expr* bounded : Each<Expr>(probing.bounded)) {
        is_pruned |= IsPartitionedBy(path->parent, bounded);
    }
    const double share = is_pruned && parts != NIL ? 1.0 / list_length(parts) : 1;
    Probing of_part = probing;
    of_part.loops = std::max(1.0, probing.loops * share);
    Cost cost = 0;
    for (const Path* part : Each<Path>(parts)) {
        cost += share * CostOfProbe(root, part, of_part);
    }
    return cost;
}

}  // namespace

Cost CostOfProbe(PlannerInfo* root, const Path* path, const Probing& probing) {
    check_stack_depth();
    const Cost rescan = kRescanCost * cpu_tuple_cost;
    if (IsBlind(path)) {
        return rescan + kBlindProbeRisk * path->total_cost;
    }
    switch (nodeTag(path)) {
        case T_ProjectionPath:
            return CostOfProbe(root, As<ProjectionPath>(path)->subpath, probing);
        case T_SubqueryScanPath:
            return CostOfProbe(path->parent->subroot, As<SubqueryScanPath>(path)->subpath, probing);
        case T_AppendPath:
            return CostOfAppend(root, path, As<AppendPath>(path)->subpaths, probing);
        case T_MergeAppendPath:
            return CostOfAppend(root, path, As<MergeAppendPath>(path)->subpaths, probing);
        case T_IndexPath: {
            // The planner thinks that probes spread over a whole index, but they keep to their variables'
            // part.
            const double spread = path->pathtype == T_IndexOnlyScan ? std::min(probing.row_share, 1.0) : 1;
            const IndexPath* index = CostedForLoops(root, As<IndexPath>(path), probing.loops / spread);
            return rescan + ScaledToRange(&index->path, index, probing);
        }
        case T_BitmapHeapPath: {
            const auto* bitmap = As<IndexPath>(As<BitmapHeapPath>(path)->bitmapqual);
            if (!IsA(bitmap, IndexPath)) {
                return rescan + path->total_cost;
            }
            IndexPath* index = CostedForLoops(root, bitmap, probing.loops);
            Path heap = *path;
            cost_bitmap_heap_scan(&heap, root, path->parent, nullptr, &index->path, probing.loops);
            return rescan + ScaledToRange(&heap, index, probing);
        }
        default:
            return rescan + path->total_cost;
    }
}

Cost CostOfFirstRows(PlannerInfo* root, const Path* path, double loops, double rows) {
    const Cost all = CostOfProbe(root, path, {loops, 1, nullptr, 1, NIL});
    const Cost startup = std::min(path->startup_cost, all);
    return kLeafPageCost * cpu_tuple_cost + startup +
           std::min(1.0, rows / clamp_row_est(path->rows)) * (all - startup);
}

double RowsReadFromIndexes(const Path* path) {
    check_stack_depth();
    if (IsA(path, IndexPath)) {
        return As<IndexPath>(path)->indexselectivity * path->parent->tuples;
    }
    if (IsA(path, ProjectionPath)) {
        return RowsReadFromIndexes(As<ProjectionPath>(path)->subpath);
    }
    if (IsA(path, BitmapHeapPath)) {
        Cost cost = 0;
        Selectivity share = 0;
        cost_bitmap_tree_node(As<BitmapHeapPath>(path)->bitmapqual, &cost, &share);
        return share * path->parent->tuples;
    }
    double rows = 0;
    for (const Path* part : Each<Path>(IsA(path, AppendPath)        ? As<AppendPath>(path)->subpaths
                                       : IsA(path, MergeAppendPath) ? As<MergeAppendPath>(path)->subpaths
                                                                    : NIL)) {
        rows += RowsReadFromIndexes(part);
    }
    return rows;
}

Cost CostOfRejections(const Path* path) {
    return std::max(RowsReadFromIndexes(path) - path->rows, 0.0) * kRejectionCost * cpu_tuple_cost;
}

}  // namespace acer
