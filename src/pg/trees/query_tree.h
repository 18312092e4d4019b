// Builds analysed queries. Everything here may raise a server error.
#pragma once

#include <span>

#include "pg/trees/deep_walk.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace acer {

// A SELECT with no FROM and no columns.
Query* MakeSelect();
// Adds an item to the FROM list, and returns its number. A subquery's levels must already be right.
int AddToFrom(Query* query, RangeTblEntry* entry);
// SELECT FROM a copy of the entry, to stand `levels` below the query that has it.
Query* SelectFromCopy(const RangeTblEntry* entry, int levels);
// An expression of the query that has this entry, as SelectFromCopy() of that one level below would put it.
Node* MovedToCopy(const Node* expression, int entry);
// A table with its children, which the caller has locked. It asks for no privileges.
RangeTblEntry* TableEntry(Oid table);
RangeTblEntry* SubqueryEntry(Query* subquery, bool lateral = false);
// A call that returns records, with columns of the types of `models`.
RangeTblEntry* LateralFunctionEntry(Expr* call, List* models);

// One entry as a tree that WalkDeep() can enter.
Query* EntryTree(const Query* query, int entry);
bool IsGrouped(const Query* query);

// Not those that only serve ORDER BY or GROUP BY.
int OutputCount(const Query* query);
TargetEntry* OutputAt(const Query* query, int column);
TargetEntry* LastOutput(const Query* query);
TargetEntry* AddOutput(Query* query, const void* expression);

Var* ColumnOf(const Query* query, int entry, int column);
// Of a subquery, or of stored rows.
Var* LastColumnOf(const Query* query, int entry);

// SELECT * FROM (query), to stand where the query stood.
Query* Wrap(Query* query);
// Wrap() of the UNION ALL of the queries, with columns of the types of `models`.
Query* UnionAll(List* queries, List* models);
void AddCondition(Query* query, const void* condition);
// The terms of the condition, however its ANDs are nested.
List* TermsOf(const Node* condition);

// One of the functions of sql/install/50_inference.sql.
Expr* CallInternal(const char* name, Oid result_type, List* arguments);
bool IsInternalCall(const void* expression, const char* name);
Expr* InternalAggregate(const char* name, Oid result_type, const void* value);
Expr* ArrayAggregate(const void* value);
// Of the value itself, even if it is a row.
Expr* IsNull(const void* value);
// column = ANY (values), whose type must have an array type.
Expr* IsAmong(Var* column, std::span<const Datum> values);
Expr* MakeRecord(List* values);

}  // namespace acer
