#include "pg/internals/compat.h"

#include <utility>

#include "pg/internals/old_snapshot.h"
#include "pg/runtime/guard.h"
#include "pg/trees/deep_walk.h"

extern "C" {
#include "access/genam.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "catalog/catalog.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "commands/vacuum.h"
#include "executor/executor.h"
#include "optimizer/appendinfo.h"
#include "optimizer/optimizer.h"
#include "optimizer/prep.h"
#include "parser/parse_oper.h"
#include "parser/parse_relation.h"
#include "parser/parsetree.h"
#include "pgstat.h"
#include "postmaster/autovacuum.h"
#include "tcop/tcopprot.h"
#include "utils/regproc.h"
#include "utils/snapmgr.h"
}

namespace acer::pg {
namespace {

bool IsViewEntry(const RangeTblEntry* entry) {
    return entry->rtekind == RTE_RELATION && entry->relkind == RELKIND_VIEW;
}

}  // namespace

// From 16 on, privileges are in a list beside the range table, and Vars name the outer joins above them.
#if PG_VERSION_NUM >= 160000

namespace {

// While a query is edited, a table's privileges are kept in joinleftcols, which only a join's entry uses.
RTEPermissionInfo* PrivilegesOf(const RangeTblEntry* entry) {
    return entry->rtekind == RTE_RELATION && entry->joinleftcols != NIL
               ? linitial_node(RTEPermissionInfo, entry->joinleftcols)
               : nullptr;
}

void Ungroup([[maybe_unused]] Query* query) {
#if PG_VERSION_NUM >= 180000
    if (!query->hasGroupRTE || query->groupingSets != NIL) {
        return;
    }
    query->targetList = As<List>(flatten_group_exprs(nullptr, query, As(query->targetList)));
    query->havingQual = flatten_group_exprs(nullptr, query, query->havingQual);
    query->hasGroupRTE = false;
    for (RangeTblEntry* entry : Each<RangeTblEntry>(query->rtable)) {
        if (entry->rtekind == RTE_GROUP) {
            entry->rtekind = RTE_RESULT;
            entry->groupexprs = entry->eref->colnames = NIL;
        }
    }
#endif
}

void DetachPrivileges(Query* query) {
    for (RangeTblEntry* entry : Each<RangeTblEntry>(query->rtable)) {
        if (entry->perminfoindex == 0) {
            continue;
        }
        List* privileges = list_make1(getRTEPermissionInfo(query->rteperminfos, entry));
        entry->perminfoindex = 0;
        if (entry->rtekind == RTE_RELATION) {
            entry->joinleftcols = privileges;
            continue;
        }
        RangeTblEntry* view = makeNode(RangeTblEntry);
        view->rtekind = RTE_RELATION;
        view->eref = Copy(entry->eref);
        view->relid = std::exchange(entry->relid, InvalidOid);
        view->relkind = std::exchange(entry->relkind, 0);
        view->rellockmode = std::exchange(entry->rellockmode, NoLock);
        view->joinleftcols = privileges;
        entry->subquery->rtable = lappend(entry->subquery->rtable, view);
    }
    query->rteperminfos = NIL;
}

}  // namespace

bool MayCreateIn(Oid schema, Oid role) {
    return object_aclcheck(NamespaceRelationId, schema, role, ACL_CREATE) == ACLCHECK_OK;
}

AclResult CheckFunctionAcl(Oid function, Oid role) {
    return object_aclcheck(ProcedureRelationId, function, role, ACL_EXECUTE);
}

void CheckPrivileges(const Query* query) {
    ExecCheckPermissions(query->rtable, query->rteperminfos, true);
}

void TakeRangeTable(PlannedStmt* statement, const EState* estate) {
    statement->rtable = Copy(estate->es_range_table);
    for (RangeTblEntry* entry : Each<RangeTblEntry>(statement->rtable)) {
        entry->perminfoindex = 0;
    }
#if PG_VERSION_NUM >= 180000
    statement->unprunableRelids = estate->es_unpruned_relids;
#endif
}

Query* RewriteForEditing(Query* analysed) {
    Query* rewritten = linitial_node(Query, pg_rewrite_query(analysed));
    WalkDeep(rewritten, [](Node* node, int) {
        if (IsA(node, Query)) {
            Ungroup(As<Query>(node));
            DetachPrivileges(As<Query>(node));
        }
        return true;
    });
    return rewritten;
}

void FinishEditing(Query* query) {
    WalkDeep(query, [](Node* node, int) {
        auto* level = As<Query>(node);
        for (RangeTblEntry* entry : Each<RangeTblEntry>(IsA(node, Query) ? level->rtable : NIL)) {
            if (entry->rtekind != RTE_RELATION || entry->perminfoindex != 0) {
                continue;
            }
            RTEPermissionInfo* privileges = addRTEPermissionInfo(&level->rteperminfos, entry);
            if (const RTEPermissionInfo* kept = PrivilegesOf(entry)) {
                *privileges = *kept;
                entry->joinleftcols = NIL;
            }
        }
        return true;
    });
}

RangeTblEntry* ExpandedView(const RangeTblEntry* entry) {
    List* inside = entry->rtekind == RTE_SUBQUERY ? entry->subquery->rtable : NIL;
    return inside != NIL && IsViewEntry(llast_node(RangeTblEntry, inside)) ? llast_node(RangeTblEntry, inside)
                                                                           : nullptr;
}

void RequireColumn(RangeTblEntry* entry, AttrNumber column) {
    Bitmapset*& read = PrivilegesOf(entry)->selectedCols;
    read = bms_add_member(read, column - FirstLowInvalidHeapAttributeNumber);
}

void MakeInnerJoin(Query* query, JoinExpr* join) {
    join->jointype = rt_fetch(join->rtindex, query->rtable)->jointype = JOIN_INNER;
    WalkDeep(query, [&](Node* node, int level) {
        auto* column = As<Var>(node);
        if (IsA(node, Var) && static_cast<int>(column->varlevelsup) == level - 1) {
            column->varnullingrels = bms_del_member(bms_copy(column->varnullingrels), join->rtindex);
        }
        return true;
    });
}

Relids ScannedEntries(const Query* query) {
    return get_relids_in_jointree(As(query->jointree), false, false);
}

List* TranslateToChild(PlannerInfo* root, const RelOptInfo* child, List* expressions) {
    return As<List>(
        adjust_appendrel_attrs_multilevel(root, As(expressions), As<RelOptInfo>(child), child->top_parent));
}

List* VarsOfItem(ParseState* parser, ParseNamespaceItem* item, List** names) {
    return expandNSItemVars(parser, item, 0, -1, names);
}

List* ParseQualifiedName(const char* name) {
    return stringToQualifiedNameList(name, nullptr);
}

bool HasNewStorage(Relation relation) {
    return relation->rd_createSubid != InvalidSubTransactionId ||
           relation->rd_newRelfilelocatorSubid != InvalidSubTransactionId;
}

Buffer ExtendRelation(Relation relation, ForkNumber fork) {
    BufferManagerRelation target{};
    target.rel = relation;
    return ExtendBufferedRel(target, fork, nullptr, EB_LOCK_FIRST);
}

#else

bool MayCreateIn(Oid schema, Oid role) {
    return pg_namespace_aclcheck(schema, role, ACL_CREATE) == ACLCHECK_OK;
}

AclResult CheckFunctionAcl(Oid function, Oid role) {
    return pg_proc_aclcheck(function, role, ACL_EXECUTE);
}

void CheckPrivileges(const Query* query) {
    ExecCheckRTPerms(query->rtable, true);
}

void TakeRangeTable(PlannedStmt* statement, const EState* estate) {
    statement->rtable = Copy(estate->es_range_table);
    for (RangeTblEntry* entry : Each<RangeTblEntry>(statement->rtable)) {
        entry->requiredPerms = 0;
    }
}

Query* RewriteForEditing(Query* analysed) {
    return linitial_node(Query, pg_rewrite_query(analysed));
}

void FinishEditing(Query* query) {}

RangeTblEntry* ExpandedView(const RangeTblEntry* entry) {
    List* inside = entry->rtekind == RTE_SUBQUERY ? entry->subquery->rtable : NIL;
    RangeTblEntry* old = inside != NIL ? linitial_node(RangeTblEntry, inside) : nullptr;
    return old != nullptr && IsViewEntry(old) && old->requiredPerms != 0 ? old : nullptr;
}

void RequireColumn(RangeTblEntry* entry, AttrNumber column) {
    entry->selectedCols = bms_add_member(entry->selectedCols, column - FirstLowInvalidHeapAttributeNumber);
}

void MakeInnerJoin(Query* query, JoinExpr* join) {
    join->jointype = rt_fetch(join->rtindex, query->rtable)->jointype = JOIN_INNER;
}

Relids ScannedEntries(const Query* query) {
    return get_relids_in_jointree(As(query->jointree), false);
}

List* TranslateToChild(PlannerInfo* root, const RelOptInfo* child, List* expressions) {
    return As<List>(
        adjust_appendrel_attrs_multilevel(root, As(expressions), child->relids, child->top_parent_relids));
}

List* VarsOfItem(ParseState* parser, ParseNamespaceItem* item, List** names) {
    return expandNSItemVars(item, 0, -1, names);
}

List* ParseQualifiedName(const char* name) {
    return stringToQualifiedNameList(name);
}

bool HasNewStorage(Relation relation) {
    return relation->rd_createSubid != InvalidSubTransactionId ||
           relation->rd_newRelfilenodeSubid != InvalidSubTransactionId;
}

Buffer ExtendRelation(Relation relation, ForkNumber fork) {
    LockRelationForExtension(relation, ExclusiveLock);
    const Buffer buffer = ReadBufferExtended(relation, fork, P_NEW, RBM_ZERO_AND_LOCK, nullptr);
    UnlockRelationForExtension(relation, ExclusiveLock);
    return buffer;
}

#endif

#if PG_VERSION_NUM >= 170000

void ExplainPlan(PlannedStmt* plan, ExplainState* explain, const char* text, const instr_time* planning) {
    ExplainOnePlan(plan, nullptr, explain, text, nullptr, nullptr, planning, nullptr, nullptr);
}

bool InAutovacuumWorker() {
    return AmAutoVacuumWorkerProcess();
}

bool SnapshotIsTooOld(Snapshot snapshot, Relation table) {
    return false;
}

void CheckSnapshotAge(Snapshot snapshot, Relation table) {}

#else

void ExplainPlan(PlannedStmt* plan, ExplainState* explain, const char* text, const instr_time* planning) {
    ExplainOnePlan(plan, nullptr, explain, text, nullptr, nullptr, planning, nullptr);
}

bool InAutovacuumWorker() {
    return IsAutoVacuumWorkerProcess();
}

bool SnapshotIsTooOld(Snapshot snapshot, Relation table) {
    return EarlyPruningEnabled(table) && snapshot->snapshot_type == SNAPSHOT_MVCC &&
           !XLogRecPtrIsInvalid(snapshot->lsn) && snapshot->whenTaken < GetOldSnapshotThresholdTimestamp();
}

// TestForOldSnapshot() checks only a visited page that has changed. That would miss a row that was pruned
// from a page which is then not visited, and the server's fetches by TID do not call it at all.
void CheckSnapshotAge(Snapshot snapshot, Relation table) {
    if (SnapshotIsTooOld(snapshot, table)) {
        Call([&] { TestForOldSnapshot_impl(snapshot, table); });
    }
}

#endif

#if PG_VERSION_NUM >= 180000

const Expr* ExpressionBehindColumn(const RangeTblEntry* entry, AttrNumber column) {
    const List* meanings = entry->rtekind == RTE_GROUP ? entry->groupexprs : entry->joinaliasvars;
    return column <= list_length(meanings) ? As<Expr>(list_nth(meanings, column - 1)) : nullptr;
}

List* ColumnsOfEntry(RangeTblEntry* entry, int number) {
    List* columns = NIL;
    expandRTE(entry, number, 0, VAR_RETURNING_DEFAULT, -1, true, nullptr, &columns);
    return columns;
}

List* OrderingRolesOf(Oid operator_id) {
    return get_op_index_interpretation(operator_id);
}

int StrategyOf(const OrderingRole& role) {
    return role.cmptype;
}

void RunForward(QueryDesc* query, uint64 count) {
    ExecutorRun(query, ForwardScanDirection, count);
}

Relation RelationOfEntry(EState* estate, Index entry) {
    return ExecGetRangeTableRelation(estate, entry, false);
}

void VacuumDelayPoint() {
    vacuum_delay_point(false);
}

#else

const Expr* ExpressionBehindColumn(const RangeTblEntry* entry, AttrNumber column) {
    const List* meanings = entry->joinaliasvars;
    return column <= list_length(meanings) ? As<Expr>(list_nth(meanings, column - 1)) : nullptr;
}

List* ColumnsOfEntry(RangeTblEntry* entry, int number) {
    List* columns = NIL;
    expandRTE(entry, number, 0, -1, true, nullptr, &columns);
    return columns;
}

List* OrderingRolesOf(Oid operator_id) {
    return get_op_btree_interpretation(operator_id);
}

int StrategyOf(const OrderingRole& role) {
    return role.strategy;
}

void RunForward(QueryDesc* query, uint64 count) {
    ExecutorRun(query, ForwardScanDirection, count, false);
}

Relation RelationOfEntry(EState* estate, Index entry) {
    return ExecGetRangeTableRelation(estate, entry);
}

void VacuumDelayPoint() {
    vacuum_delay_point();
}

#endif

List* WithGroupedExpressions([[maybe_unused]] Query* query, List* expressions) {
#if PG_VERSION_NUM >= 180000
    if (query->hasGroupRTE) {
        return As<List>(flatten_group_exprs(nullptr, query, As(expressions)));
    }
#endif
    return expressions;
}

void CopyNullingJoins([[maybe_unused]] const Var* model, [[maybe_unused]] Var* column) {
#if PG_VERSION_NUM >= 160000
    column->varnullingrels = bms_copy(model->varnullingrels);
#endif
}

Oid OrderingFamilyOf(Oid less, Oid* family) {
#if PG_VERSION_NUM >= 180000
    CompareType strategy = COMPARE_INVALID;
#else
    int16 strategy = 0;
#endif
    Oid operands = InvalidOid;
    if (!get_ordering_op_properties(less, family, &operands, &strategy)) {
        elog(ERROR, "operator %u is not a valid ordering operator", less);
    }
    return operands;
}

SortGroupClause* MakeSortClause(const Expr* value, bool descending, bool nulls_first) {
    SortGroupClause* clause = makeNode(SortGroupClause);
    Oid less = InvalidOid;
    Oid greater = InvalidOid;
    get_sort_group_operators(TypeOf(value), true, true, descending, &less, &clause->eqop, &greater, nullptr);
    clause->sortop = descending ? greater : less;
    clause->nulls_first = nulls_first;
#if PG_VERSION_NUM >= 180000
    clause->reverse_sort = descending;
#endif
    return clause;
}

bool IsNotNullColumn(Oid table, AttrNumber column) {
    Relation relation = table_open(table, NoLock);
#if PG_VERSION_NUM >= 180000
    // The constraint may be NOT VALID.
    const bool is_not_null =
        TupleDescCompactAttr(RelationGetDescr(relation), column - 1)->attnullability == ATTNULLABLE_VALID;
#else
    const bool is_not_null = TupleDescAttr(RelationGetDescr(relation), column - 1)->attnotnull;
#endif
    table_close(relation, NoLock);
    return is_not_null;
}

Append* MakeAppend(List* plans) {
    Append* append = makeNode(Append);
    append->appendplans = plans;
    append->first_partial_plan = list_length(plans);
#if PG_VERSION_NUM >= 180000
    append->part_prune_index = -1;
#endif
    return append;
}

void SetForeignEntries(ForeignScan* scan, Relids entries, [[maybe_unused]] Oid user) {
    scan->fs_relids = entries;
#if PG_VERSION_NUM >= 160000
    scan->fs_base_relids = bms_copy(entries);
    scan->checkAsUser = user;
#endif
}

void CountIndexScan(IndexScanDescData* scan) {
    pgstat_count_index_scan(scan->indexRelation);
#if PG_VERSION_NUM >= 180000
    if (scan->instrument != nullptr) {
        ++scan->instrument->nsearches;
    }
#endif
}

}  // namespace acer::pg
