#include "query/planner.h"

#include "pg/nodes.h"
#include "query/markers.h"
#include "query/scan_node.h"

extern "C" {
#include "access/sysattr.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "nodes/extensible.h"
#include "nodes/makefuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/planner.h"
#include "optimizer/prep.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
}

// Nothing here has a destructor or throws, so it needs no guard.
namespace acer {
namespace {

using pg::As;
using pg::Each;

constexpr double kMatchesPerRow = 0.01;
// An index spares most of a scan. Saying so also keeps the server from compiling code for a short query.
constexpr double kIndexCostShare = 0.01;

enum PrivateField { kOutputCount, kChildren, kTable, kIndexes, kNoIndex };
enum PathField { kRecognizeCall, kOutputCalls, kColumns, kFilter, kPlanPrivate };

create_upper_paths_hook_type previous_hook = nullptr;

// The range table index of the source, if it is one table with or without children; else 0.
int SoleTable(const Query* query) {
    int index = 0;
    if (!bms_get_singleton_member(get_relids_in_jointree(As(query->jointree), false), &index)) {
        return 0;
    }
    const RangeTblEntry* entry = rt_fetch(index, query->rtable);
    return entry->rtekind == RTE_RELATION && entry->relkind != RELKIND_FOREIGN_TABLE ? index : 0;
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

// A scan of a table need not return its rows in physical order, so they must bring their places along.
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
    const Oid method = get_index_am_oid("acer", true);
    List* indexes = NIL;
    for (IndexOptInfo* index : Each<IndexOptInfo>(source->indexlist)) {
        if (index->relam == method && !index->hypothetical) {
            indexes = lappend_oid(indexes, index->indexoid);
        }
    }
    return indexes;
}

const char* WhyNoIndex(const PlannerInfo* root, RelOptInfo* source, List* filter) {
    if (source->reloptkind != RELOPT_BASEREL || static_cast<int>(source->relid) != SoleTable(root->parse)) {
        return source->rtekind == RTE_CTE ? "the WITH query is materialized"
                                          : "the source does more than filter and project one local table";
    }
    const RangeTblEntry* entry = planner_rt_fetch(source->relid, root);
    if (entry->inh) {
        return "the table has partitions or children";
    }
    if (AcerIndexes(source) == NIL) {
        return "the table has no valid acer index";
    }
    if (entry->securityQuals != NIL) {
        return "the table has row security";
    }
    if (IS_DUMMY_REL(source)) {
        return "the source's conditions leave no row";
    }
    if (entry->tablesample != nullptr || contain_volatile_functions(As(filter)) ||
        contain_subplans(As(filter))) {
        return "the source has a sample, a subquery or a volatile condition";
    }
    Relation table = table_open(entry->relid, NoLock);
    const bool is_heap = table->rd_tableam == GetHeapamTableAmRoutine();
    table_close(table, NoLock);
    return is_heap ? nullptr : "the table is not a heap";
}

List* ColumnsOf(const void* tree) {
    return pull_var_clause(As(tree), PVC_RECURSE_AGGREGATES | PVC_INCLUDE_PLACEHOLDERS);
}

List* OutputCalls(const PlannerInfo* root) {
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

    // The server numbers every Var by this list, and finds each _output call in it. It would put a
    // column in the place of any expression that is in the list too, which is why outputs are wrapped.
    List* outputs = NIL;
    for (Expr* expression : Each<Expr>(list_concat_copy(field(kColumns), field(kOutputCalls)))) {
        const auto number = static_cast<AttrNumber>(list_length(plan->custom_scan_tlist) + 1);
        plan->custom_scan_tlist =
            lappend(plan->custom_scan_tlist, makeTargetEntry(pg::Copy(expression), number, nullptr, false));
        if (MarkerOf(expression) == Marker::kOutput) {
            outputs = lappend(outputs, linitial(As<FuncExpr>(expression)->args));
        }
    }
    plan->custom_exprs = list_make3(field(kRecognizeCall), outputs, field(kFilter));
    return &plan->scan.plan;
}

const CustomPathMethods kPathMethods = {"MatchRecognize", MakePlan, nullptr};

Path* MakePath(PlannerInfo* root, FuncExpr* recognize, RelOptInfo* source, RelOptInfo* matches) {
    List* outputs = OutputCalls(root);
    PathTarget* needed = create_empty_pathtarget();
    add_new_columns_to_pathtarget(needed, ColumnsOf(list_make2(recognize, outputs)));
    Path* scan = &create_projection_path(root, source, source->cheapest_total_path,
                                         set_pathtarget_cost_width(root, needed))
                      ->path;

    List* filter = list_concat(extract_actual_clauses(source->baserestrictinfo, true),
                               extract_actual_clauses(source->baserestrictinfo, false));
    const char* no_index = WhyNoIndex(root, source, filter);
    const bool indexed = no_index == nullptr;
    filter = indexed ? filter : NIL;
    List* columns = list_concat_unique(list_copy(needed->exprs), ColumnsOf(filter));
    List* plan_private =
        list_make5(makeInteger(list_length(outputs)), ChildTables(root),
                   indexed ? list_make1_oid(planner_rt_fetch(source->relid, root)->relid) : NIL,
                   indexed ? AcerIndexes(source) : NIL, indexed ? nullptr : makeString(pstrdup(no_index)));

    CustomPath* path = makeNode(CustomPath);
    path->path.pathtype = T_CustomScan;
    path->path.parent = matches;
    path->path.pathtarget = matches->reltarget;
    path->path.rows = matches->rows = clamp_row_est(scan->rows * kMatchesPerRow);
    path->path.startup_cost = scan->total_cost * (indexed ? kIndexCostShare : 1);
    path->path.total_cost = path->path.startup_cost + cpu_tuple_cost * path->path.rows;
    path->flags = CUSTOMPATH_SUPPORT_PROJECTION;
    path->custom_paths = list_make1(scan);
    path->custom_private = list_make5(recognize, outputs, columns, filter, plan_private);
    path->methods = &kPathMethods;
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

bool PatternMayUseIndex(const PlannerInfo* root, const RelOptInfo* source) {
    return RecognizeCall(root) != nullptr && AcerIndexes(source) != NIL;
}

void InstallPlannerHook() {
    RegisterCustomScanMethods(&kPatternScanMethods);
    previous_hook = create_upper_paths_hook;
    create_upper_paths_hook = ReplaceGrouping;
}

PlannedClause PlannedClause::Read(const CustomScan* plan) {
    auto field = [&](PrivateField which) { return As<List>(list_nth(plan->custom_private, which)); };
    return {
        .recognize = As<FuncExpr>(linitial(plan->custom_exprs)),
        .outputs = As<List>(lsecond(plan->custom_exprs)),
        .columns = plan->custom_scan_tlist,
        .column_count = list_length(plan->custom_scan_tlist) - intVal(field(kOutputCount)),
        .children = field(kChildren),
        .table = field(kTable) != NIL ? linitial_oid(field(kTable)) : InvalidOid,
        .indexes = field(kIndexes),
        .filter = As<List>(lthird(plan->custom_exprs)),
        .no_index = field(kNoIndex) != nullptr ? strVal(field(kNoIndex)) : nullptr,
    };
}

}  // namespace acer

// The planner calls this before it makes any path, which also loads the library in time for the hook.
ACER_FUNCTION(acer_recognize_support) {
    auto* request = acer::pg::As<SupportRequestSimplify>(PG_GETARG_POINTER(0));
    const bool planning = IsA(request, SupportRequestSimplify) && request->root != nullptr &&
                          request->root->parse != nullptr && request->root->parse->jointree != nullptr;
    PG_RETURN_POINTER(planning ? acer::AddPosition(request->root, request->fcall) : nullptr);
}
