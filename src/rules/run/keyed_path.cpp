#include "rules/run/keyed_path.h"

#include <cmath>
#include <optional>

#include "pg/internals/compat.h"
#include "pg/trees/nodes.h"
#include "query/analysis/live_tables.h"
#include "query/node/planner.h"
#include "rules/run/handle.h"
#include "rules/run/keyed_scan.h"

extern "C" {
#include "access/nbtree.h"
#include "access/sysattr.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
}

namespace acer {
namespace {

enum PathField : uint8_t { kClauses, kValues, kBounds };

// key <strategy> value, where the key is of the scanned row and the value is not.
struct Bound {
    Expr* key;
    Expr* value;
    StrategyNumber strategy;
    Oid sort;
    Oid search;
    Oid collation;

    bool SortsLike(const Bound& other) const {
        return equal(key, other.key) && sort == other.sort && collation == other.collation;
    }
};

template <typename Test>
bool Contains(const void* expression, Test test) {
    bool found = false;
    pg::Walk(expression, [&](Node* node) { return !(found = found || test(node)); });
    return found;
}

bool ComputesLineage(const void* expression) {
    return Contains(expression, IsHandle);
}

bool IsCorrelated(const void* expression) {
    return Contains(expression, [](const Node* node) { return IsA(node, Param); });
}

bool MayVary(const void* expression) {
    return ComputesLineage(expression) || IsCorrelated(expression);
}

std::optional<Bound> BoundOf(PlannerInfo* root, const RelOptInfo* rel, const RestrictInfo* clause) {
    const auto* call = As<OpExpr>(clause->clause);
    if (!is_opclause(call) || list_length(call->args) != 2 || !op_strict(call->opno) ||
        contain_subplans(As(call))) {
        return std::nullopt;
    }
    for (const int side : {0, 1}) {
        auto* key = As<Expr>(list_nth(call->args, side));
        auto* value = As<Expr>(list_nth(call->args, 1 - side));
        if (!bms_equal(pull_varnos(root, As(key)), rel->relids) || MayVary(key) ||
            bms_overlap(pull_varnos(root, As(value)), rel->relids)) {
            continue;
        }
        for (const auto* order : Each<pg::OrderingRole>(pg::OrderingRolesOf(call->opno))) {
            const int strategy = pg::StrategyOf(*order);
            const Oid key_type = side == 0 ? order->oplefttype : order->oprighttype;
            const Oid value_type = side == 0 ? order->oprighttype : order->oplefttype;
            const Bound bound{
                key,
                value,
                static_cast<StrategyNumber>(side == 0 ? strategy : BTCommuteStrategyNumber(strategy)),
                get_opfamily_proc(order->opfamily_id, key_type, key_type, BTORDER_PROC),
                get_opfamily_proc(order->opfamily_id, key_type, value_type, BTORDER_PROC),
                call->inputcollid};
            if (strategy <= BTMaxStrategyNumber && OidIsValid(bound.sort) && OidIsValid(bound.search)) {
                return bound;
            }
        }
    }
    return std::nullopt;
}

// An acer index reads its whole buffer for every lookup, so it cannot compete with a keyed scan.
int CountAcerIndexes(const RelOptInfo* rel) {
    int count = 0;
    for (const IndexOptInfo* index : Each<IndexOptInfo>(rel->indexlist)) {
        count += IsAcerIndex(index) ? 1 : 0;
    }
    return count;
}

// Whether an index covers a column of the clauses. The child path may then depend on those clauses, so a
// keyed scan must not take them over.
bool MayUseIndex(const RelOptInfo* rel, List* clauses) {
    Bitmapset* tested = nullptr;
    for (const RestrictInfo* clause : Each<RestrictInfo>(clauses)) {
        if (!ComputesLineage(clause->clause)) {
            pull_varattnos(As(clause->clause), rel->relid, &tested);
        }
    }
    Bitmapset* indexed =
        bms_make_singleton(SelfItemPointerAttributeNumber - FirstLowInvalidHeapAttributeNumber);
    for (const IndexOptInfo* index : Each<IndexOptInfo>(rel->indexlist)) {
        if ((index->amhasgettuple || index->amhasgetbitmap) && !IsAcerIndex(index)) {
            pull_varattnos(As(index->indextlist), rel->relid, &indexed);
        }
    }
    return bms_overlap(tested, indexed);
}

Plan* MakePlan(PlannerInfo* root, RelOptInfo* rel, CustomPath* path, List* targets, List* clauses,
               List* children) {
    auto field = [&](PathField which) { return As<List>(list_nth(path->custom_private, which)); };
    CustomScan* plan = makeNode(CustomScan);
    plan->scan.plan.targetlist = targets;
    plan->scan.plan.qual = field(kClauses);
    plan->flags = path->flags;
    plan->custom_plans = children;
    plan->custom_exprs = field(kValues);
    plan->custom_private = field(kBounds);
    plan->custom_scan_tlist = make_tlist_from_pathtarget(As<Path>(linitial(path->custom_paths))->pathtarget);
    plan->methods = &kKeyedScanMethods;
    return &plan->scan.plan;
}

const CustomPathMethods kPathMethods = {"KeyedScan", MakePlan, nullptr};

// A copy of the path with another target, or null. A ProjectionPath would lose the columns beneath a one-time
// filter.
Path* WithTarget(const Path* scan, PathTarget* target) {
    const size_t size = IsA(scan, Path)               ? sizeof(Path)
                        : IsA(scan, IndexPath)        ? sizeof(IndexPath)
                        : IsA(scan, BitmapHeapPath)   ? sizeof(BitmapHeapPath)
                        : IsA(scan, SubqueryScanPath) ? sizeof(SubqueryScanPath)
                                                      : 0;
    if (size == 0) {
        return nullptr;
    }
    auto* copy = static_cast<Path*>(memcpy(palloc(size), scan, size));
    copy->pathtarget = target;
    return copy;
}

// A keyed scan that applies `clauses` to the rows of `source`; null if that is not possible.
Path* MakePath(PlannerInfo* root, RelOptInfo* rel, const Path* source, List* clauses, ParamPathInfo* outer) {
    List* conditions =
        list_concat(extract_actual_clauses(clauses, true), extract_actual_clauses(clauses, false));
    PathTarget* stored = create_empty_pathtarget();
    add_new_columns_to_pathtarget(stored, rel->reltarget->exprs);
    for (Expr* column : Each<Expr>(pull_var_clause(As(conditions), PVC_INCLUDE_PLACEHOLDERS))) {
        if (bms_overlap(pull_varnos(root, As(column)), rel->relids)) {
            if (!IsA(column, Var)) {
                return nullptr;
            }
            add_new_column_to_pathtarget(stored, column);
        }
    }
    List* values = NIL;
    List* bounds = NIL;
    std::optional<Bound> range;
    for (const bool equalities : {true, false}) {
        for (const RestrictInfo* clause : Each<RestrictInfo>(clauses)) {
            const std::optional<Bound> bound = BoundOf(root, rel, clause);
            if (!bound || (bound->strategy == BTEqualStrategyNumber) != equalities ||
                (range && !bound->SortsLike(*range))) {
                continue;
            }
            range = equalities ? std::nullopt : bound;
            values = lappend(values, bound->value);
            const Oid column = pg::Intern(&stored->exprs, bound->key);
            bounds = lappend(bounds, list_make5_oid(column, bound->strategy, bound->sort, bound->search,
                                                    bound->collation));
        }
    }
    Path* child = WithTarget(source, stored);
    if (child == nullptr) {
        return nullptr;
    }

    CustomPath* path = makeNode(CustomPath);
    path->path.pathtype = T_CustomScan;
    path->path.parent = rel;
    path->path.pathtarget = rel->reltarget;
    path->path.param_info = outer;
    path->path.rows = outer != nullptr ? outer->ppi_rows : rel->rows;
    // The planner has no way to charge for the first scan alone, so each pays only for its lookup.
    path->path.startup_cost = cpu_operator_cost * std::log2(2 + source->rows);
    path->path.total_cost = path->path.startup_cost + cpu_operator_cost * path->path.rows;
    path->flags = CUSTOMPATH_SUPPORT_PROJECTION;
    path->custom_paths = list_make1(child);
    path->custom_private = list_make3(conditions, values, bounds);
    path->methods = &kPathMethods;
    return &path->path;
}

const Path* CheapestScan(const RelOptInfo* rel) {
    for (const Path* path : Each<Path>(rel->pathlist)) {
        if (path->param_info == nullptr) {
            return path;
        }
    }
    return nullptr;
}

// Replaces a scan that is repeated with different parameters by a keyed scan, which takes over the clauses
// that use them. Returns whether it did.
bool ReplaceRepeatedScan(PlannerInfo* root, RelOptInfo* rel, const Path* source) {
    List* varying = NIL;
    bool bounded = false;
    for (RestrictInfo* clause : Each<RestrictInfo>(rel->baserestrictinfo)) {
        // Beneath a one-time filter the planner would give the scan its table's columns, not ours.
        if (clause->pseudoconstant || MayVary(clause->clause)) {
            varying = lappend(varying, clause);
            bounded |= BoundOf(root, rel, clause).has_value();
        }
    }
    const int acer_indexes = CountAcerIndexes(rel);
    // The bitmap might depend on the clauses that are taken away.
    if (acer_indexes > 0 && IsA(source, BitmapHeapPath)) {
        source = create_seqscan_path(root, rel, nullptr, 0);
    }
    const bool only_acer = acer_indexes > 0 && acer_indexes == list_length(rel->indexlist);
    const bool only_sequential =
        source->pathtype == T_SeqScan && (list_length(rel->pathlist) == 1 || only_acer);
    // With no bound, all that is saved is the selection.
    const bool selects = list_length(rel->baserestrictinfo) > list_length(varying) &&
                         IsCorrelated(extract_actual_clauses(varying, false));
    const bool worthwhile = only_sequential ? bounded || selects : bounded && !MayUseIndex(rel, varying);
    Path* path = worthwhile ? MakePath(root, rel, source, varying, nullptr) : nullptr;
    if (path == nullptr) {
        return false;
    }
    rel->baserestrictinfo = list_difference_ptr(rel->baserestrictinfo, varying);
    check_index_predicates(root, rel);
    rel->pathlist = list_make1(path);
    rel->partial_pathlist = NIL;
    return true;
}

// For the inner side of a join on a range, which can be neither hashed nor merged.
void OfferRangeJoins(PlannerInfo* root, RelOptInfo* rel, const Path* source) {
    for (RestrictInfo* clause : Each<RestrictInfo>(rel->joininfo)) {
        if (!join_clause_is_movable_to(clause, rel) || !BoundOf(root, rel, clause) ||
            MayUseIndex(rel, list_make1(clause))) {
            continue;
        }
        ParamPathInfo* outer =
            get_baserel_parampathinfo(root, rel, bms_difference(clause->clause_relids, rel->relids));
        if (Path* path =
                outer != nullptr ? MakePath(root, rel, source, outer->ppi_clauses, outer) : nullptr) {
            add_path(rel, path);
        }
    }
}

}  // namespace

void RegisterKeyedScan() {
    RegisterCustomScanMethods(&kKeyedScanMethods);
}

void OfferKeyedPaths(PlannerInfo* root, RelOptInfo* rel, const RangeTblEntry* entry) {
    // Row security fixes the order of a scan's clauses.
    if (entry->inh || root->qual_security_level > 0 || !bms_is_empty(rel->lateral_relids) ||
        PatternMayUseIndex(root, rel)) {
        return;
    }
    const Path* source = CheapestScan(rel);
    if (source != nullptr && !ReplaceRepeatedScan(root, rel, source) && rel->reloptkind == RELOPT_BASEREL) {
        OfferRangeJoins(root, rel, source);
    }
}

}  // namespace acer
