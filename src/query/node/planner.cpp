#include "query/node/planner.h"

#include "lowered/markers.h"
#include "pg/internals/compat.h"
#include "pg/trees/nodes.h"
#include "query/analysis/live_tables.h"
#include "query/analysis/replaced_paths.h"
#include "query/node/scan_node.h"
#include "query/parallel/parallel_plan.h"
#include "query/shard/shard_node.h"
#include "query/shard/shard_plan.h"

extern "C" {
#include "access/sysattr.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "nodes/extensible.h"
#include "nodes/makefuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/planner.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
}

// Nothing here has a destructor or throws, so it needs no error boundary.
namespace acer {
namespace {

constexpr double kMatchesPerRow = 0.01;
// An index spares most of a scan. The low cost also keeps the server from using JIT on a short query.
constexpr double kIndexCostShare = 0.01;

enum PathField { kRecognizeCall, kOutputCalls, kColumns, kFilter, kPlanPrivate };

create_upper_paths_hook_type previous_hook = nullptr;

// The range table index of the source, if it is one table with or without children; else 0.
int SoleTable(const Query* query, bool may_be_foreign = false) {
    int index = 0;
    if (!bms_get_singleton_member(pg::ScannedEntries(query), &index)) {
        return 0;
    }
    const RangeTblEntry* entry = rt_fetch(index, query->rtable);
    return entry->rtekind == RTE_RELATION && (may_be_foreign || entry->relkind != RELKIND_FOREIGN_TABLE)
               ? index
               : 0;
}

bool IsSoleTable(const PlannerInfo* root, const RelOptInfo* source, bool may_be_foreign = false) {
    return source->reloptkind == RELOPT_BASEREL &&
           static_cast<int>(source->relid) == SoleTable(root->parse, may_be_foreign);
}

bool HasForeignChild(Oid table) {
    List* tables = find_all_inheritors(table, NoLock, nullptr);
    for (int i = 0; i < list_length(tables); ++i) {
        if (get_rel_relkind(list_nth_oid(tables, i)) == RELKIND_FOREIGN_TABLE) {
            return true;
        }
    }
    return false;
}

// A scan need not return rows in physical order, so this adds each row's tableoid and ctid to the _recognize
// call, for sorting. Returns null if there is nothing to add.
Node* AddPosition(const PlannerInfo* root, const FuncExpr* recognize) {
    const int index = SoleTable(root->parse);
    List* parts = ReadParts(recognize);
    if (index == 0 || (parts != NIL && MarkerOf(llast(parts)) == Marker::kPosition)) {
        return nullptr;
    }
    const RangeTblEntry* entry = rt_fetch(index, root->parse->rtable);
    auto column = [&](bool wanted, AttrNumber number, Oid type) {
        return wanted ? MakePick({As<Expr>(makeVar(index, number, type, -1, InvalidOid, 0))})
                      : As<Expr>(makeNullConst(type, -1, InvalidOid));
    };
    const bool has_children = entry->inh && has_subclass(entry->relid);
    List* position = list_make2(
        column(has_children, TableOidAttributeNumber, OIDOID),
        column(!has_children || !HasForeignChild(entry->relid), SelfItemPointerAttributeNumber, TIDOID));
    parts = lappend(list_copy(parts), MakeMarker(Marker::kPosition, BOOLOID, position));
    return As(MakeMarker(Marker::kRecognize, BOOLOID,
                         list_make3(linitial(recognize->args), MakeParts(parts), lthird(recognize->args))));
}

// Partitions enter the range table in the order of their bounds.
List* ChildTables(const PlannerInfo* root) {
    List* tables = NIL;
    for (AppendRelInfo* child : Each<AppendRelInfo>(root->append_rel_list)) {
        tables = lappend_oid(tables, planner_rt_fetch(child->child_relid, root)->relid);
    }
    return tables;
}

List* AcerIndexes(const RelOptInfo* source) {
    List* indexes = NIL;
    for (IndexOptInfo* index : Each<IndexOptInfo>(source->indexlist)) {
        if (IsAcerIndex(index) && !index->hypothetical) {
            indexes = lappend_oid(indexes, index->indexoid);
        }
    }
    return indexes;
}

bool IsIndexedHeap(const PlannerInfo* root, const RelOptInfo* rel) {
    if (AcerIndexes(rel) == NIL || ScanIsReplaced(rel)) {
        return false;
    }
    Relation table = table_open(planner_rt_fetch(rel->relid, root)->relid, NoLock);
    const bool is_heap = table->rd_tableam == GetHeapamTableAmRoutine();
    table_close(table, NoLock);
    return is_heap;
}

// In the form that PlannedClause::Table() reads.
List* DescribeTable(PlannerInfo* root, const RelOptInfo* table, List* columns) {
    List* attributes = NIL;
    for (const Expr* column : Each<Expr>(OnTable(root, table, columns))) {
        attributes = lappend_int(attributes, IsA(column, Var) ? As<Var>(column)->varattno : 0);
    }
    int place = 0;
    while (IS_OTHER_REL(table) &&
           list_nth_node(AppendRelInfo, root->append_rel_list, place)->child_relid != table->relid) {
        ++place;
    }
    return list_make4(list_make1_oid(planner_rt_fetch(table->relid, root)->relid), makeInteger(place),
                      AcerIndexes(table), attributes);
}

Path* ScanFor(PlannerInfo* root, RelOptInfo* rel, List* columns) {
    PathTarget* target = create_empty_pathtarget();
    target->exprs = columns;
    return &create_projection_path(root, rel, rel->cheapest_total_path,
                                   set_pathtarget_cost_width(root, target))
                ->path;
}

const char* WhyNoIndex(const PlannerInfo* root, RelOptInfo* source, List* filter) {
    if (!IsSoleTable(root, source)) {
        return source->rtekind == RTE_CTE ? "the WITH query is materialized"
                                          : "the source does more than filter and project one local table";
    }
    const RangeTblEntry* entry = planner_rt_fetch(source->relid, root);
    if (IS_DUMMY_REL(source)) {
        return "the source's conditions leave no row";
    }
    bool has_index = false;
    bool has_indexed_heap = false;
    bool is_replaced = false;
    for (const RelOptInfo* table : Each<RelOptInfo>(LiveTables(root, source))) {
        has_index |= AcerIndexes(table) != NIL;
        has_indexed_heap |= IsIndexedHeap(root, table);
        is_replaced |= ScanIsReplaced(table);
    }
    if (!has_index) {
        return "the table has no valid acer index";
    }
    if (entry->securityQuals != NIL) {
        return "the table has row security";
    }
    if (entry->tablesample != nullptr || contain_volatile_functions(As(filter)) ||
        contain_subplans(As(filter))) {
        return "the source has a sample, a subquery or a volatile condition";
    }
    if ((is_replaced && !has_indexed_heap) || AppendIsReplaced(root, source)) {
        return "another extension scans the table";
    }
    return has_indexed_heap ? nullptr : "the table is not a heap";
}

List* ColumnsOf(const void* tree) {
    return pull_var_clause(As(tree), PVC_RECURSE_AGGREGATES | PVC_INCLUDE_PLACEHOLDERS);
}

List* OutputCalls(const PlannerInfo* root) {
    // The server would take the outputs apart, to compute these in a later node.
    if (root->parse->hasTargetSRFs || root->parse->hasWindowFuncs) {
        RaiseMalformed();
    }
    List* calls = NIL;
    pg::Walk(root->processed_tlist, [&](Node* node) {
        if (MarkerOf(node) == Marker::kOutput) {
            calls = lappend(calls, node);
            return false;
        }
        if (IsA(node, Var) || IsA(node, PlaceHolderVar) || IsA(node, Aggref) || IsA(node, GroupingFunc)) {
            RaiseMalformed();
        }
        return true;
    });
    return calls;
}

Plan* MakePlan(PlannerInfo* root, RelOptInfo* rel, CustomPath* path, List* targets, List* clauses,
               List* children) {
    auto field = [&](PathField which) { return As<List>(list_nth(path->custom_private, which)); };
    CustomScan* plan = makeNode(CustomScan);
    plan->scan.plan.targetlist = targets;
    plan->flags = path->flags;
    plan->custom_plans = children;
    plan->custom_private = field(kPlanPrivate);
    plan->methods = &kPatternScanMethods;

    // setrefs.c numbers every Var by this list, and finds each _output call in it. It also replaces any
    // expression that is in the list by a Var, so outputs are wrapped in _output to keep their parts from
    // matching.
    plan->custom_scan_tlist = pg::MakeTargets(list_concat_copy(field(kColumns), field(kOutputCalls)));
    List* outputs = NIL;
    for (const FuncExpr* call : Each<FuncExpr>(field(kOutputCalls))) {
        outputs = lappend(outputs, linitial(call->args));
    }
    plan->custom_exprs = list_make3(field(kRecognizeCall), outputs, field(kFilter));
    return &plan->scan.plan;
}

const CustomPathMethods kPathMethods = {"MatchRecognize", MakePlan, nullptr};

// The path for matching on this server. MakePath() fills in all but its start-up cost and its private data.
CustomPath* MakeLocalPath(PlannerInfo* root, RelOptInfo* source, FuncExpr* recognize, List* outputs,
                          const char* no_shards) {
    List* needed = list_concat_unique(NIL, ColumnsOf(list_make2(recognize, outputs)));
    Path* scan = ScanFor(root, source, needed);

    List* filter = QualsOf(source);
    const char* no_index = WhyNoIndex(root, source, filter);
    const bool indexed = no_index == nullptr;
    filter = indexed ? filter : NIL;
    List* columns = list_concat_unique(list_copy(needed), ColumnsOf(filter));

    List* scans = list_make1(scan);
    List* indexed_tables = NIL;
    Cost cost = scan->total_cost * (indexed ? kIndexCostShare : 1);
    for (RelOptInfo* table : Each<RelOptInfo>(indexed ? LiveTables(root, source) : NIL)) {
        if (IsIndexedHeap(root, table)) {
            indexed_tables = lappend(indexed_tables, DescribeTable(root, table, columns));
        } else {
            scans = lappend(scans, ScanFor(root, table, OnTable(root, table, needed)));
            cost += table->cheapest_total_path->total_cost;
        }
    }
    const bool is_table = IsSoleTable(root, source);
    // PlannedClause::Read() takes this apart.
    List* plan_private =
        list_make5(makeInteger(list_length(outputs)), ChildTables(root),
                   is_table ? list_make1_oid(planner_rt_fetch(source->relid, root)->relid) : NIL,
                   indexed_tables, indexed ? nullptr : makeString(pstrdup(no_index)));
    const int workers = is_table ? PlanWorkers(root, source, list_make2(recognize, outputs)) : 0;
    plan_private = list_concat(
        plan_private,
        list_make2(makeInteger(workers), no_shards != nullptr ? makeString(pstrdup(no_shards)) : nullptr));

    CustomPath* path = makeNode(CustomPath);
    path->path.startup_cost = cost;
    path->custom_paths = scans;
    path->custom_private = list_make5(recognize, outputs, columns, filter, plan_private);
    path->methods = &kPathMethods;
    return path;
}

Path* MakePath(PlannerInfo* root, FuncExpr* recognize, RelOptInfo* source, RelOptInfo* matches) {
    List* outputs = OutputCalls(root);
    const ShardChoice shards =
        IsSoleTable(root, source, true) ? PlanOnShards(root, source, recognize, outputs) : ShardChoice();
    CustomPath* path = shards.path != nullptr
                           ? shards.path
                           : MakeLocalPath(root, source, recognize, outputs, shards.why_not);
    path->path.pathtype = T_CustomScan;
    path->path.parent = matches;
    path->path.pathtarget = matches->reltarget;
    path->path.rows = matches->rows = clamp_row_est(source->cheapest_total_path->rows * kMatchesPerRow);
    path->path.total_cost = path->path.startup_cost + cpu_tuple_cost * path->path.rows;
    path->flags = CUSTOMPATH_SUPPORT_PROJECTION;
    return &path->path;
}

FuncExpr* RecognizeCall(const PlannerInfo* root) {
    List* having = As<List>(root->parse->havingQual);
    return list_length(having) == 1 && MarkerOf(linitial(having)) == Marker::kRecognize
               ? As<FuncExpr>(linitial(having))
               : nullptr;
}

void ReplaceGrouping(PlannerInfo* root, UpperRelationKind stage, RelOptInfo* input, RelOptInfo* output,
                     void* extra) {
    if (previous_hook != nullptr) {
        previous_hook(root, stage, input, output, extra);
    }
    if (stage != UPPERREL_GROUP_AGG || IS_OTHER_REL(output) || RecognizeCall(root) == nullptr) {
        return;
    }
    output->pathlist = NIL;
    output->partial_pathlist = NIL;
    add_path(output, MakePath(root, RecognizeCall(root), input, output));
}

}  // namespace

bool IsAcerIndex(const IndexOptInfo* index) {
    return index->relam == get_index_am_oid("acer", true);
}

bool PatternMayUseIndex(const PlannerInfo* root, const RelOptInfo* source) {
    return RecognizeCall(root) != nullptr && AcerIndexes(source) != NIL;
}

void InstallPlannerHook() {
    RegisterCustomScanMethods(&kPatternScanMethods);
    RegisterCustomScanMethods(&kGatherMatchesMethods);
    previous_hook = create_upper_paths_hook;
    create_upper_paths_hook = ReplaceGrouping;
}

}  // namespace acer

// The planner calls this before it makes any path, which also loads the library in time for the hook.
ACER_FUNCTION(acer_recognize_support) {
    auto* request = acer::pg::As<SupportRequestSimplify>(PG_GETARG_POINTER(0));
    const bool planning = IsA(request, SupportRequestSimplify) && request->root != nullptr &&
                          request->root->parse != nullptr && request->root->parse->jointree != nullptr;
    if (!planning) {
        PG_RETURN_POINTER(nullptr);
    }
    PG_RETURN_POINTER(acer::AddPosition(request->root, request->fcall));
}
