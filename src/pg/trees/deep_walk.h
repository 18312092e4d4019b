// Walks a query and all the queries inside it. Everything here may raise a server error.
#pragma once

#include "pg/trees/nodes.h"

namespace acer {

namespace detail {

template <typename Visit>
void WalkDeepFrom(Node* node, int level, Visit& visit) {
    if (!visit(node, level) || IsA(node, RangeTblEntry)) {
        return;
    }
    const bool is_query = IsA(node, Query);
    if (is_query) {
        CHECK_FOR_INTERRUPTS();
    }
    pg::detail::WalkWith([&](Node* child) { WalkDeepFrom(child, is_query ? level + 1 : level, visit); },
                         [&](auto step, void* context) {
                             return is_query ? query_tree_walker(As<Query>(node), step, context,
                                                                 QTW_EXAMINE_RTES_AFTER)
                                             : expression_tree_walker(node, step, context);
                         });
}

template <typename Filter>
void FilterFrom(Node** item, const Filter& filter) {
    check_stack_depth();
    if (IsA(*item, JoinExpr)) {
        FilterFrom(&As<JoinExpr>(*item)->larg, filter);
        FilterFrom(&As<JoinExpr>(*item)->rarg, filter);
    } else if (IsA(*item, FromExpr)) {
        List* items = As<FromExpr>(*item)->fromlist;
        for (int i = 0; i < list_length(items); ++i) {
            auto* inner = As(list_nth(items, i));
            FilterFrom(&inner, filter);
            lfirst(list_nth_cell(items, i)) = inner;
        }
    } else if (Expr* condition = filter(castNode(RangeTblRef, *item)->rtindex)) {
        *item = As(makeFromExpr(list_make1(*item), As(condition)));
    }
}

}  // namespace detail

// As pg::Walk(), but it enters subqueries, and visits each range table entry after its contents. `visit`
// is also told how many queries it is inside.
template <typename Visit>
void WalkDeep(const void* tree, Visit visit) {
    if (tree != nullptr) {
        detail::WalkDeepFrom(As(tree), 0, visit);
    }
}

// Adds the qual filter(query, rtindex, level), unless it is null, to each FROM item of each query in the
// tree. The qual is applied where the item is scanned, and so beneath any outer join.
template <typename Filter>
void FilterEntries(Query* tree, Filter filter) {
    WalkDeep(tree, [&](Node* node, int level) {
        if (IsA(node, Query)) {
            auto* from = As(As<Query>(node)->jointree);
            detail::FilterFrom(&from, [&](int entry) { return filter(As<Query>(node), entry, level); });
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
