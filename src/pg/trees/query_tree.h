// Builds and edits analysed Query trees. An "entry" is a range table entry, or its number. Everything here
// may raise a server error.
#pragma once

#include <span>

#include "pg/trees/deep_walk.h"

namespace acer {

// A SELECT with no FROM and no columns.
Query* MakeSelect();
// Adds an entry to FROM, and returns its number. A subquery's varlevelsup values must already be right.
int AddToFrom(Query* query, RangeTblEntry* entry);
// SELECT FROM a copy of the entry, for use `levels` query levels below the query that owns the entry.
Query* SelectFromCopy(const RangeTblEntry* entry, int levels);
// Copies an expression into SelectFromCopy(entry, 1): the Vars of `entry` then refer to the entry's copy.
Node* MovedToCopy(const Node* expression, int entry);
// An entry for a table and its children, which the caller has locked. The entry requires no privileges.
RangeTblEntry* TableEntry(Oid table);
RangeTblEntry* SubqueryEntry(Query* subquery, bool lateral = false);
// An entry for a call that returns records, whose columns have the types of the expressions `models`.
RangeTblEntry* LateralFunctionEntry(Expr* call, List* models);

// A Query whose range table holds only this entry, so that WalkDeep() can walk the entry alone.
Query* EntryTree(const Query* query, int entry);
bool IsGrouped(const Query* query);

// Outputs are numbered from 1, and exclude the resjunk columns that only serve ORDER BY or GROUP BY.
int OutputCount(const Query* query);
TargetEntry* OutputAt(const Query* query, int column);
TargetEntry* LastOutput(const Query* query);
TargetEntry* AddOutput(Query* query, const void* expression);

Var* ColumnOf(const Query* query, int entry, int column);
// The entry must be a subquery, or stored rows.
Var* LastColumnOf(const Query* query, int entry);

// SELECT * FROM (query), to take the query's place. Adjusts the query's outer references.
Query* Wrap(Query* query);
// Wrap() of the UNION ALL of the queries, with columns of the types of `models`.
Query* UnionAll(List* queries, List* models);
void AddCondition(Query* query, const void* condition);
// The terms of the condition, however its ANDs are nested.
List* TermsOf(const Node* condition);

// These call, or recognise a call of, acer's internal functions in sql/install/50_inference.sql.
Expr* CallInternal(const char* name, Oid result_type, List* arguments);
bool IsInternalCall(const void* expression, const char* name);
Expr* InternalAggregate(const char* name, Oid result_type, const void* value);
Expr* ArrayAggregate(const void* value);
// value IS NULL. A row is tested as a whole, and not field by field.
Expr* IsNull(const void* value);
// column = ANY (values), whose type must have an array type.
Expr* IsAmong(Var* column, std::span<const Datum> values);
Expr* MakeRecord(List* values);
// EXISTS (query), or a scalar subquery. The query's varlevelsup values must already be right.
Expr* MakeSubLink(SubLinkType kind, Query* query);

}  // namespace acer
