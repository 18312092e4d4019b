// Grounds subqueries in expressions. Each becomes a lateral item of FROM.
#include "rules/ground_query.h"
#include "rules/query_tree.h"

extern "C" {
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "rewrite/rewriteManip.h"
}

namespace acer {
namespace {

using pg::As;

SubLink* UncertainSubLink(const void* node) {
    return IsA(node, SubLink) && IsUncertain(As<SubLink>(node)->subselect) ? As<SubLink>(node) : nullptr;
}

// The rows of the subquery of ANY or ALL that meet a condition, which names their columns as its test does.
Query* RowsWhere(const SubLink* link, const void* condition) {
    Query* rows = Wrap(pg::Copy(As<Query>(link->subselect)));
    Node* moved = pg::Copy(As(condition));
    IncrementVarSublevelsUp(moved, 1, 0);
    AddCondition(rows, pg::Rebuild(moved, [&](Node* node) -> Node* {
                     // A nested one has parameters of its own.
                     if (IsA(node, SubLink)) {
                         return node;
                     }
                     const auto* column = As<Param>(node);
                     const bool is_column = IsA(node, Param) && column->paramkind == PARAM_SUBLINK;
                     return is_column ? As(ColumnOf(rows, 1, column->paramid)) : nullptr;
                 }));
    return rows;
}

// The rows of which one makes EXISTS or ANY true, or ALL false.
Query* DecidingRows(const SubLink* link) {
    if (link->subLinkType == EXISTS_SUBLINK) {
        return As<Query>(link->subselect);
    }
    return RowsWhere(link, link->subLinkType == ANY_SUBLINK ? link->testexpr
                                                            : As(make_notclause(As<Expr>(link->testexpr))));
}

Expr* IsNull(const void* value) {
    NullTest* test = makeNode(NullTest);
    test->arg = pg::Copy(As<Expr>(value));
    test->nulltesttype = IS_NULL;
    test->location = -1;
    return As<Expr>(test);
}

// (SELECT count(*) ...) > 3  becomes  (SELECT count(*) > 3 ...), which need not tell 5 from 6.
Node* WithComparisonInside(Node* node) {
    const int side = pg::ComparedWithConstant(node);
    SubLink* link = side >= 0 ? UncertainSubLink(list_nth(As<OpExpr>(node)->args, side)) : nullptr;
    if (link == nullptr || link->subLinkType != EXPR_SUBLINK ||
        As<Query>(link->subselect)->sortClause != NIL || As<Query>(link->subselect)->distinctClause != NIL) {
        return node;
    }
    TargetEntry* result = OutputAt(As<Query>(link->subselect), 1);
    lfirst(list_nth_cell(As<OpExpr>(node)->args, side)) = std::exchange(result->expr, As<Expr>(node));
    return As(link);
}

}  // namespace

// Joins one row to each of the query's, and returns its column: the lineage of "there are such rows".
Expr* Grounder::JoinExistence(Query* query, Query* rows) {
    Query* any = Wrap(Ground(rows));
    Expr* lineage = LastOutput(any)->expr;
    any->targetList = NIL;
    any->hasAggs = true;
    AddOutput(any, AnyOf(lineage));
    return As<Expr>(ColumnOf(query, AddToFrom(query, SubqueryEntry(any, true)), 1));
}

// The lineage of "the test of ANY or ALL is null for some row".
Expr* Grounder::JoinNullTest(Query* query, const SubLink* link) {
    const auto* test = As<OpExpr>(link->testexpr);
    if (!IsA(test, OpExpr) || get_op_btree_interpretation(test->opno) == NIL || !op_strict(test->opno) ||
        IsUncertain(test)) {
        return JoinExistence(query, RowsWhere(link, IsNull(test)));
    }
    // A comparison is null only if an operand is. Taken so, neither set of rows depends on the outer one.
    Expr* any_row = JoinExistence(query, pg::Copy(As<Query>(link->subselect)));
    auto* either = As<CaseExpr>(pg::NullUnless(IsNull(linitial(test->args)), any_row));
    either->defresult = JoinExistence(query, RowsWhere(link, IsNull(lsecond(test->args))));
    query->hasSubLinks |= checkExprHasSubLink(As(either));
    return As<Expr>(either);
}

// The lineage of a term of WHERE that is [NOT] EXISTS or ANY. Any other gives null, and has to split its row.
Expr* Grounder::GroundCondition(Query* query, Node* condition) {
    const bool negated = is_notclause(condition);
    const SubLink* link = UncertainSubLink(negated ? As(get_notclausearg(condition)) : condition);
    if (link == nullptr ||
        !(link->subLinkType == EXISTS_SUBLINK || (link->subLinkType == ANY_SUBLINK && !negated))) {
        return nullptr;
    }
    Expr* exists = JoinExistence(query, DecidingRows(link));
    return negated ? Negation(exists) : exists;
}

// Replaces each uncertain subquery by a column, with a row for each value that it can have.
Node* Grounder::SplitOnSubLinks(Query* query, Node* expression, List** lineages) {
    if (!IsUncertain(expression)) {
        return expression;
    }
    return pg::Rebuild(expression, [&](Node* node) -> Node* {
        const SubLink* link = UncertainSubLink(WithComparisonInside(node));
        if (link == nullptr) {
            return nullptr;
        }
        RangeTblEntry* values = nullptr;
        if (link->subLinkType == EXPR_SUBLINK) {
            values = SubqueryEntry(Ground(As<Query>(link->subselect)), true);
        } else {
            Expr* decided = JoinExistence(query, DecidingRows(link));
            Expr* unknown = link->subLinkType == EXISTS_SUBLINK ? As<Expr>(LineageConstant(kNever))
                                                                : JoinNullTest(query, link);
            Node* if_decided = makeBoolConst(link->subLinkType != ALL_SUBLINK, false);
            values = LateralFunctionEntry(
                CallInternal("_truths", RECORDOID, list_make3(if_decided, decided, unknown)),
                list_make2(if_decided, decided));
        }
        const int entry = AddToFrom(query, values);
        *lineages = lappend(*lineages, LastColumnOf(query, entry));
        return As(ColumnOf(query, entry, 1));
    });
}

}  // namespace acer
