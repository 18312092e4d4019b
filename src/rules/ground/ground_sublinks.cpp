// Grounds subqueries in expressions. Each becomes a lateral item of FROM.
#include "pg/internals/compat.h"
#include "pg/runtime/memory.h"
#include "pg/trees/query_tree.h"
#include "rules/ground/comparisons.h"
#include "rules/ground/ground_query.h"
#include "rules/ground/since_chains.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "optimizer/tlist.h"
#include "rewrite/rewriteManip.h"
}

namespace acer {
namespace {

SubLink* UncertainSubLink(const void* node) {
    return IsA(node, SubLink) && IsUncertain(As<SubLink>(node)->subselect) ? As<SubLink>(node) : nullptr;
}

// Makes the aggregate the query's only output.
void SelectOnly(Query* query, const Expr* call) {
    query->targetList = NIL;
    query->hasAggs = true;
    AddOutput(query, call);
}

// The rows of the subquery of ANY or ALL that meet a condition, which names their columns as its test does.
Query* RowsWhere(const SubLink* link, const void* condition) {
    Query* rows = Wrap(pg::Copy(As<Query>(link->subselect)));
    Node* moved = pg::Copy(As(condition));
    IncrementVarSublevelsUp(moved, 1, 0);
    AddCondition(rows, pg::Rebuild(moved, [&](Node* node) -> Node* {
                     // A nested SubLink has parameters of its own.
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

// (SELECT count(*) ...) > 3  becomes  (SELECT count(*) > 3 ...), which need not tell 5 from 6.
Node* WithComparisonInside(Node* node) {
    for (int side = 0; side < 2 && pg::OrdersAccepted(node) != 0; ++side) {
        ListCell* own = OperandAt(As<OpExpr>(node), side);
        SubLink* link = UncertainSubLink(lfirst(own));
        if (link == nullptr || link->subLinkType != EXPR_SUBLINK) {
            continue;
        }
        auto* query = As<Query>(link->subselect);
        // All the rest of the comparison moves.
        lfirst(own) = nullptr;
        if (IsPlainOperand(node) && query->sortClause == NIL && query->distinctClause == NIL) {
            IncrementVarSublevelsUp(node, 1, 0);
            lfirst(own) = std::exchange(OutputAt(query, 1)->expr, As<Expr>(node));
            return As(link);
        }
        lfirst(own) = link;
    }
    return node;
}

}  // namespace

// Adds a one-row lateral subquery to `query`, and returns its column: the lineage of "`rows` is not empty".
Expr* Grounder::JoinExistence(Query* query, Query* rows) {
    const std::optional<SinceQuery> since = SinceQuery::Of(rows);
    Query* any = since ? GroundSince(*since) : Wrap(Ground(rows, Repeats::kIgnored));
    if (!since) {
        SelectOnly(any, AnyInGroup(LastOutput(any)->expr));
    }
    return As<Expr>(ColumnOf(query, AddToFrom(query, SubqueryEntry(any, true)), 1));
}

// SELECT coalesce(_since(chains, key, moment), _since(chains, key, moment, (SELECT starts), (SELECT ends)))
Query* Grounder::GroundSince(const SinceQuery& since) {
    const auto array_of = [&](Query* times) {
        if (times == nullptr) {
            return As<Expr>(makeNullConst(RECORDARRAYOID, -1, InvalidOid));
        }
        Query* all = Wrap(Ground(times));
        SelectOnly(all, ArrayAggregate(MakeRecord(get_tlist_exprs(all->targetList, false))));
        IncrementVarSublevelsUp(As(all), 1, 1);
        return MakeSubLink(EXPR_SUBLINK, all);
    };
    Expr* chains = runner_.HandleOf(pg::NewInContext<SinceChains>(CurrentMemoryContext, since.rules));
    List* arguments = list_make3(chains, MakeRecord(since.keys), since.moment);
    CoalesceExpr* lineage = makeNode(CoalesceExpr);
    lineage->coalescetype = INT4OID;
    lineage->location = -1;
    lineage->args = list_make1(CallInternal("_since", INT4OID, pg::Copy(arguments)));
    arguments = lappend(lappend(arguments, array_of(since.starts)), array_of(since.ends));
    lineage->args = lappend(lineage->args, CallInternal("_since", INT4OID, arguments));
    Query* query = MakeSelect();
    query->hasSubLinks = true;
    AddOutput(query, lineage);
    return query;
}

// The lineage of "the test of ANY or ALL is null for some row".
Expr* Grounder::JoinNullTest(Query* query, const SubLink* link) {
    const auto* test = As<OpExpr>(link->testexpr);
    if (!IsA(test, OpExpr) || pg::OrderingRolesOf(test->opno) == NIL || !op_strict(test->opno) ||
        IsUncertain(test)) {
        return JoinExistence(query, RowsWhere(link, IsNull(test)));
    }
    // A comparison is null only if an operand is. Testing the operands apart keeps the test from correlating
    // either subquery with the outer row.
    Expr* any_row = JoinExistence(query, pg::Copy(As<Query>(link->subselect)));
    auto* either = As<CaseExpr>(pg::NullUnless(IsNull(linitial(test->args)), any_row));
    either->defresult = JoinExistence(query, RowsWhere(link, IsNull(lsecond(test->args))));
    query->hasSubLinks |= checkExprHasSubLink(As(either));
    return As<Expr>(either);
}

// The lineage of "the condition is `wanted`, and so not null". This needs no row for each of its values.
Expr* Grounder::GroundCondition(Query* query, Node* condition, bool wanted, List** lineages) {
    check_stack_depth();
    if (IsA(condition, BoolExpr) && IsUncertain(condition)) {
        const BoolExprType kind = As<BoolExpr>(condition)->boolop;
        List* parts = NIL;
        for (Node* part : Each(As<BoolExpr>(condition)->args)) {
            parts = lappend(parts, GroundCondition(query, part, wanted != (kind == NOT_EXPR), lineages));
        }
        return kind == NOT_EXPR || (kind == AND_EXPR) == wanted ? AllOf(parts) : AnyOf(parts);
    }
    const SubLink* link = UncertainSubLink(condition);
    if (link == nullptr || link->subLinkType == EXPR_SUBLINK) {
        auto* value = As<Expr>(SplitOnSubLinks(query, condition, lineages));
        auto* lineage = As<CaseExpr>(
            pg::NullUnless(wanted ? value : make_notclause(value), As<Expr>(LineageConstant(kAlways))));
        lineage->defresult = As<Expr>(LineageConstant(kNever));
        return As<Expr>(lineage);
    }
    Expr* decided = JoinExistence(query, DecidingRows(link));
    if (wanted == (link->subLinkType != ALL_SUBLINK)) {
        return decided;
    }
    return Negation(link->subLinkType == EXISTS_SUBLINK
                        ? decided
                        : AnyOf(list_make2(decided, JoinNullTest(query, link))));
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
