// Builds and walks analysed queries. Everything here may raise a server error.
#pragma once

#include <span>

#include "pg/nodes.h"

extern "C" {
#include "miscadmin.h"
#include "nodes/parsenodes.h"
}

namespace acer {

// A SELECT with no FROM and no columns.
Query* MakeSelect();
// Adds an item to the FROM list, and returns its number. A subquery's levels must already be right.
int AddToFrom(Query* query, RangeTblEntry* entry);
// SELECT FROM a copy of the entry, to stand `levels` below the query that has it.
Query* SelectFromCopy(const RangeTblEntry* entry, int levels);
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

// One of the functions of sql/install/50_inference.sql.
Expr* CallInternal(const char* name, Oid result_type, List* arguments);
Expr* ArrayAggregate(const void* value);
// Of the value itself, even if it is a row.
Expr* IsNull(const void* value);
// column = ANY (values), whose type must have an array type.
Expr* IsAmong(Var* column, std::span<const Datum> values);
Expr* MakeRecord(List* values);

namespace detail {

template <typename Visit>
struct DeepWalk {
    Visit visit;
    int level = 0;

    static bool Step(Node* node, DeepWalk* walk) {
        if (node == nullptr || !walk->visit(node, walk->level) || IsA(node, RangeTblEntry)) {
            return false;
        }
        if (!IsA(node, Query)) {
            return expression_tree_walker(node, pg::TreeCallback(Step), walk);
        }
        CHECK_FOR_INTERRUPTS();
        ++walk->level;
        query_tree_walker(pg::As<Query>(node), pg::TreeCallback(Step), walk, QTW_EXAMINE_RTES_AFTER);
        --walk->level;
        return false;
    }
};

template <typename Filter>
void FilterFrom(Node** item, const Filter& filter) {
    check_stack_depth();
    if (IsA(*item, JoinExpr)) {
        FilterFrom(&pg::As<JoinExpr>(*item)->larg, filter);
        FilterFrom(&pg::As<JoinExpr>(*item)->rarg, filter);
    } else if (IsA(*item, FromExpr)) {
        List* items = pg::As<FromExpr>(*item)->fromlist;
        for (int i = 0; i < list_length(items); ++i) {
            auto* inner = pg::As(list_nth(items, i));
            FilterFrom(&inner, filter);
            lfirst(list_nth_cell(items, i)) = inner;
        }
    } else if (Expr* condition = filter(castNode(RangeTblRef, *item)->rtindex)) {
        *item = pg::As(makeFromExpr(list_make1(*item), pg::As(condition)));
    }
}

}  // namespace detail

// As pg::Walk(), but it enters subqueries, and visits each range table entry after its contents. `visit`
// is also told how many queries it is inside.
template <typename Visit>
void WalkDeep(const void* tree, Visit visit) {
    detail::DeepWalk<Visit> walk{visit};
    detail::DeepWalk<Visit>::Step(pg::As(tree), &walk);
}

// Filters each item of each FROM where it is scanned, and so beneath any outer join. The condition is
// filter(query, entry, level), unless that is null.
template <typename Filter>
void FilterEntries(Query* tree, Filter filter) {
    WalkDeep(tree, [&](Node* node, int level) {
        if (IsA(node, Query)) {
            auto* from = pg::As(pg::As<Query>(node)->jointree);
            detail::FilterFrom(&from, [&](int entry) { return filter(pg::As<Query>(node), entry, level); });
        }
        return true;
    });
}

// Whether `test` holds for some node that WalkDeep() visits.
template <typename Test>
bool ContainsDeep(const void* tree, Test test) {
    bool found = false;
    WalkDeep(tree, [&](Node* node, int level) { return !(found = found || test(node, level)); });
    return found;
}

}  // namespace acer
