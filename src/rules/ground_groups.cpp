// Grounds what makes one row of several: DISTINCT, GROUP BY and the set operations.
#include "rules/ground_query.h"
#include "rules/outcomes.h"
#include "rules/query_tree.h"

extern "C" {
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
}

namespace acer {
namespace {

using pg::As;
using pg::Each;

// Gives `to`, whose columns are those of `from`, its ORDER BY: a pattern may rely on the order of arrival.
void MoveOrder(Query* from, Query* to, int columns) {
    to->sortClause = std::exchange(from->sortClause, NIL);
    for (int column = 1; column <= columns; ++column) {
        OutputAt(to, column)->ressortgroupref = OutputAt(from, column)->ressortgroupref;
    }
}

List* OperandColumns(const SetOperationStmt* operation, int lineages) {
    List* columns = NIL;
    for (int i = 0; i < list_length(operation->colTypes); ++i) {
        columns = lappend(columns, makeNullConst(list_nth_oid(operation->colTypes, i),
                                                 list_nth_int(operation->colTypmods, i),
                                                 list_nth_oid(operation->colCollations, i)));
    }
    for (int i = 0; i < lineages; ++i) {
        columns = lappend(columns, LineageConstant(kNever));
    }
    return columns;
}

// Turns the expressions above a grouping into ones over two items of FROM: the groups, and their outcomes.
// A group's columns are those of any one of its rows, as they are in PostgreSQL's own plans.
class AboveGroups {
public:
    static constexpr int kGroups = 1;
    static constexpr int kOutcomes = 2;

    explicit AboveGroups(Query* groups) : groups_(groups) {}

    template <typename T>
    T* Convert(T* expression) {
        return As<T>(Step(As(expression), this));
    }
    GroupAggregates* Aggregates(bool grouped) const;

private:
    static Node* Step(Node* node, AboveGroups* self);
    Node* GroupColumn(const Var* column);
    Node* Outcome(Aggref* call, int64_t ceiling);

    Query* groups_;
    int level_ = 0;
    List* calls_ = NIL;
    List* ceilings_ = NIL;  // of int64_t*
};

Node* AboveGroups::Step(Node* node, AboveGroups* self) {
    if (node == nullptr) {
        return nullptr;
    }
    if (IsA(node, Var) && static_cast<int>(As<Var>(node)->varlevelsup) == self->level_) {
        return self->GroupColumn(As<Var>(node));
    }
    if (IsA(node, Query)) {
        ++self->level_;
        Query* converted = query_tree_mutator(As<Query>(node), pg::TreeCallback(Step), self, 0);
        --self->level_;
        return As(converted);
    }
    if (self->level_ == 0 && IsA(node, Aggref)) {
        return self->Outcome(As<Aggref>(node), INT64_MAX);
    }
    const int side = self->level_ == 0 ? pg::ComparedWithConstant(node) : -1;
    if (side >= 0 && IsA(list_nth(As<OpExpr>(node)->args, side), Aggref)) {
        auto* comparison = pg::Copy(As<OpExpr>(node));
        const int64_t bound = DatumGetInt32(list_nth_node(Const, comparison->args, 1 - side)->constvalue);
        ListCell* operand = list_nth_cell(comparison->args, side);
        lfirst(operand) = self->Outcome(lfirst_node(Aggref, operand), std::max<int64_t>(0, bound) + 1);
        return As(comparison);
    }
    return expression_tree_mutator(node, pg::TreeCallback(Step), self);
}

Node* AboveGroups::GroupColumn(const Var* column) {
    Var* below = pg::Copy(column);
    below->varlevelsup = 0;
    Var* above = makeVarFromTargetEntry(kGroups, AddOutput(groups_, below));
    above->varlevelsup = level_;
    return As(above);
}

Node* AboveGroups::Outcome(Aggref* call, int64_t ceiling) {
    const int index = pg::Intern(&calls_, call);
    if (index == list_length(ceilings_)) {
        ceilings_ = lappend(ceilings_, palloc0_object(int64_t));
    }
    int64_t& highest = *As<int64_t>(list_nth(ceilings_, index));
    highest = std::max(highest, ceiling);
    return As(makeVar(kOutcomes, static_cast<AttrNumber>(index + 1), call->aggtype, -1, call->aggcollid, 0));
}

GroupAggregates* AboveGroups::Aggregates(bool grouped) const {
    GroupAggregates* aggregates = palloc_object(GroupAggregates);
    *aggregates = {calls_, palloc_array(int64_t, list_length(calls_)), grouped};
    for (int i = 0; i < list_length(calls_); ++i) {
        aggregates->ceilings[i] = *As<int64_t>(list_nth(ceilings_, i));
    }
    return aggregates;
}

// For each aggregate its FILTER, and its arguments where that holds.
List* AggregateInputs(List* calls) {
    List* inputs = NIL;
    for (const Aggref* call : Each<Aggref>(calls)) {
        inputs = lappend(
            inputs, call->aggfilter != nullptr ? As(pg::Copy(call->aggfilter)) : makeBoolConst(true, false));
        for (const TargetEntry* argument : Each<TargetEntry>(call->args)) {
            Expr* value = pg::Copy(argument->expr);
            inputs =
                lappend(inputs, call->aggfilter != nullptr ? pg::NullUnless(pg::Copy(call->aggfilter), value)
                                                           : value);
        }
    }
    return inputs;
}

}  // namespace

Query* Grounder::GroundDistinct(Query* query) {
    const int columns = OutputCount(query);
    Query* written = pg::Copy(query);
    query->distinctClause = query->sortClause = NIL;
    Query* outer = Wrap(Ground(query));
    MoveOrder(written, outer, columns);
    outer->groupClause = written->distinctClause;
    outer->hasAggs = true;
    LastOutput(outer)->expr = AnyOf(LastOutput(outer)->expr);
    return outer;
}

// SELECT ... FROM (SELECT keys, array_agg(ROW(lineage, inputs)) ... GROUP BY keys), _outcomes(that) WHERE
// having
Query* Grounder::GroundGroups(Query* query) {
    Query* groups = MakeSelect();
    groups->cteList = pg::Copy(query->cteList);
    groups->rtable = std::exchange(query->rtable, NIL);
    groups->jointree = std::exchange(query->jointree, makeFromExpr(NIL, nullptr));
    groups->groupClause = std::exchange(query->groupClause, NIL);
    groups->hasSubLinks = query->hasSubLinks;
    groups->hasAggs = true;
    query->hasAggs = false;
    for (SortGroupClause* clause : Each<SortGroupClause>(groups->groupClause)) {
        AddOutput(groups, pg::Copy(get_sortgroupclause_expr(clause, query->targetList)))->ressortgroupref =
            clause->tleSortGroupRef;
    }
    AboveGroups above(groups);
    query->targetList = above.Convert(query->targetList);
    query->jointree->quals = above.Convert(std::exchange(query->havingQual, nullptr));
    GroupAggregates* aggregates = above.Aggregates(groups->groupClause != NIL);

    TargetEntry* rows = AddOutput(groups, MakeRecord(AggregateInputs(aggregates->calls)));
    Expr* lineage = GroundRows(groups, NIL);
    const bool only_exists = aggregates->calls == NIL && aggregates->grouped;
    rows->expr = only_exists ? AnyOf(lineage)
                             : ArrayAggregate(MakeRecord(lcons(lineage, As<RowExpr>(rows->expr)->args)));
    IncrementVarSublevelsUp(As(groups), 1, 1);

    int entry = AddToFrom(query, SubqueryEntry(groups));
    if (!only_exists) {
        Expr* outcomes = CallInternal("_outcomes", RECORDOID,
                                      list_make2(runner_.Parameter(aggregates), LastColumnOf(query, entry)));
        entry =
            AddToFrom(query, LateralFunctionEntry(outcomes, lappend(list_copy(aggregates->calls), lineage)));
    }
    AddOutput(query, GroundRows(query, list_make1(LastColumnOf(query, entry))));
    return query;
}

Query* Grounder::GroundSetOperation(Query* query) {
    Query* outer = MakeSelect();
    outer->cteList = query->cteList;
    Query* operation = GroundOperand(query, query->setOperations);
    AddToFrom(outer, SubqueryEntry(operation, false));
    for (int column = 1; column <= OutputCount(operation); ++column) {
        AddOutput(outer, ColumnOf(outer, 1, column));
    }
    MoveOrder(query, outer, OutputCount(query));
    return outer;
}

// The result stands where the query's own operands do.
Query* Grounder::GroundOperand(const Query* query, Node* operand) {
    check_stack_depth();
    if (IsA(operand, RangeTblRef)) {
        return Ground(rt_fetch(As<RangeTblRef>(operand)->rtindex, query->rtable)->subquery);
    }
    const auto* operation = As<SetOperationStmt>(operand);
    Query* rows = nullptr;
    Expr* lineage = nullptr;
    if (operation->op == SETOP_UNION) {
        rows = UnionAll(GroundUnionOperands(query, operation), OperandColumns(operation, 1));
        if (operation->all) {
            return rows;
        }
        lineage = AnyOf(LastOutput(rows)->expr);
    } else {
        // Each side has a column for its lineage.
        Query* left = Wrap(GroundOperand(query, operation->larg));
        Query* right = Wrap(GroundOperand(query, operation->rarg));
        AddOutput(left, LineageConstant(kNever));
        AddOutput(right, std::exchange(LastOutput(right)->expr, As<Expr>(LineageConstant(kNever))));
        rows = UnionAll(list_make2(left, right), OperandColumns(operation, 2));
        Expr* in_right = AnyOf(LastOutput(rows)->expr);
        rows->targetList = list_delete_last(rows->targetList);
        lineage = AllOf(list_make2(AnyOf(LastOutput(rows)->expr),
                                   operation->op == SETOP_EXCEPT ? Negation(in_right) : in_right));
        rows->havingQual = As(IsPossible(lineage));
    }
    LastOutput(rows)->expr = lineage;
    rows->hasAggs = true;
    rows->groupClause = pg::Copy(operation->groupClauses);
    Index column = 0;
    for (SortGroupClause* clause : Each<SortGroupClause>(rows->groupClause)) {
        ++column;
        clause->tleSortGroupRef = OutputAt(rows, static_cast<int>(column))->ressortgroupref = column;
    }
    return rows;
}

// A chain of UNION ALL stays flat.
List* Grounder::GroundUnionOperands(const Query* query, const SetOperationStmt* operation) {
    check_stack_depth();
    List* operands = NIL;
    for (Node* side : {operation->larg, operation->rarg}) {
        const auto* nested = As<SetOperationStmt>(side);
        const bool flat = IsA(side, SetOperationStmt) && nested->op == SETOP_UNION && nested->all &&
                          equal(nested->colTypes, operation->colTypes);
        operands = flat ? list_concat(operands, GroundUnionOperands(query, nested))
                        : lappend(operands, GroundOperand(query, side));
    }
    return operands;
}

}  // namespace acer
