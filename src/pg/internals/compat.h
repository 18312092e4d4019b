// Hides the differences between PostgreSQL 15 to 18. Only this folder and pg/runtime/server.h test the
// server's version. Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "access/relscan.h"
#include "commands/explain.h"
#include "nodes/pathnodes.h"
#include "nodes/plannodes.h"
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif
}

namespace acer::pg {

// Privileges

bool MayCreateIn(Oid schema, Oid role);
AclResult CheckFunctionAcl(Oid function, Oid role);
// Checks the privileges that one level of a rewritten query requires.
void CheckPrivileges(const Query* query);
// Gives a statement a copy of a running statement's range table, without its permission checks.
void TakeRangeTable(PlannedStmt* statement, const EState* estate);

// Query trees

// Rewrites a SELECT into a form that can be taken apart in any version. Each range table entry carries its
// own privileges, so it can be copied to another query; an expanded view is a subquery that holds an entry
// for the view; and grouped columns refer to FROM directly.
Query* RewriteForEditing(Query* analysed);
// Call this before planning such a query, or one that was built from parts of it.
void FinishEditing(Query* query);

// The next three take queries from RewriteForEditing(). If `entry` is a view that the rewriter has expanded,
// returns the entry with the view's OID and privileges; otherwise null.
RangeTblEntry* ExpandedView(const RangeTblEntry* entry);
// Makes the entry ask for SELECT on one more column; on all, if that is InvalidAttrNumber.
void RequireColumn(RangeTblEntry* entry, AttrNumber column);
// Marks `column` as made null by the same outer joins as `model`, a column of the same entry.
void CopyNullingJoins(const Var* model, Var* column);
// Makes an outer join an inner one.
void MakeInnerJoin(Query* query, JoinExpr* join);

// The Vars of an entry's columns. A dropped column gives a null.
List* ColumnsOfEntry(RangeTblEntry* entry, int number);
// The expression behind a column of an RTE_JOIN or RTE_GROUP entry; null for any other entry.
const Expr* ExpressionBehindColumn(const RangeTblEntry* entry, AttrNumber column);
// The numbers of the entries in the query's join tree, without the joins themselves.
Relids ScannedEntries(const Query* query);
// Replaces Vars of the RTE_GROUP entry by the grouped expressions. From 18 on, whatever equals a grouped
// expression is such a Var until the planner has simplified HAVING.
List* WithGroupedExpressions(Query* query, List* expressions);
// Translates expressions over an inheritance parent into expressions over its descendant `child`.
List* TranslateToChild(PlannerInfo* root, const RelOptInfo* child, List* expressions);
List* VarsOfItem(ParseState* parser, ParseNamespaceItem* item, List** names);
List* ParseQualifiedName(const char* name);

// Operators

#if PG_VERSION_NUM >= 180000
using OrderingRole = OpIndexInterpretation;
#else
using OrderingRole = OpBtreeInterpretation;
#endif
// The OrderingRoles that an operator has in B-tree families.
List* OrderingRolesOf(Oid operator_id);
// The B-tree strategy number, which is greater than BTMaxStrategyNumber for <>.
int StrategyOf(const OrderingRole& role);
// Sets the B-tree family of a type's "<", and returns the type of its operands.
Oid OrderingFamilyOf(Oid less, Oid* family);
// For the value's default order. The caller sets its tleSortGroupRef.
SortGroupClause* MakeSortClause(const Expr* value, bool descending, bool nulls_first);

// Plans

::Append* MakeAppend(List* plans);
// Names the range table entries that a pushed-down scan reads, and whose user mapping it takes.
void SetForeignEntries(ForeignScan* scan, Relids entries, Oid user);

// The executor

// Runs the query for `count` rows, or to its end if `count` is 0.
void RunForward(QueryDesc* query, uint64 count);
Relation RelationOfEntry(EState* estate, Index entry);
// For pg_stat_user_indexes and EXPLAIN.
void CountIndexScan(IndexScanDescData* scan);
void ExplainPlan(PlannedStmt* plan, ExplainState* explain, const char* text, const instr_time* planning);

// Storage

// Whether no row of the table, which is locked, has a null there.
bool IsNotNullColumn(Oid table, AttrNumber column);

inline const auto& FileOf(Relation relation) {
#if PG_VERSION_NUM >= 160000
    return relation->rd_locator;
#else
    return relation->rd_node;
#endif
}
// Whether this transaction made the relation's file. TRUNCATE may then empty it in place, leaving no trace in
// the catalogs.
bool HasNewStorage(Relation relation);
// Adds a page of zeros to a fork, and returns it locked exclusively.
Buffer ExtendRelation(Relation relation, ForkNumber fork);
void VacuumDelayPoint();
bool InAutovacuumWorker();

}  // namespace acer::pg
