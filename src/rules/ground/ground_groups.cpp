// Grounds what makes one row of several: DISTINCT, GROUP BY and the set operations.
#include "pg/trees/query_tree.h"
#include "rules/ground/comparisons.h"
#include "rules/ground/ground_query.h"
#include "rules/ground/outcomes.h"
#include "rules/keys/sites.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
}

namespace acer {
namespace {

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

// Turns the expressions above a grouping into ones over items of FROM: the groups, the truth of each
// comparison of an aggregate, and the outcomes of the other aggregates. A group's columns are those of
// one of its rows, as they are in PostgreSQL's own plans; see ground_spellings.cpp for which.
class AboveGroups {
public:
    static constexpr int kGroups = 1;
    static constexpr int kOutcomes = 2;  // if there are any; the comparisons follow

    // `expressions` are all that will be converted.
    AboveGroups(Query* groups, List* expressions);

    template <typename T>
    T* Convert(T* expression) {
        return As<T>(Step(As(expression)));
    }
    List* calls() const { return calls_; }
    // Their bounds have been converted.
    List* comparisons() const { return comparisons_; }

private:
    Node* Step(Node* node);
    Node* GroupColumn(const Var* column);
    Node* Truth(const AggregateComparison& comparison);

    Query* groups_;
    int level_ = 0;
    List* calls_ = NIL;
    List* comparisons_ = NIL;
};

AboveGroups::AboveGroups(Query* groups, List* expressions) : groups_(groups) {
    pg::Walk(expressions, [&](Node* node) {
        if (IsA(node, Aggref)) {
            pg::Intern(&calls_, node);
        }
        return !IsA(node, Aggref) && !AggregateComparison::Of(node);
    });
}

Node* AboveGroups::Step(Node* node) {
    if (node == nullptr) {
        return nullptr;
    }
    const auto step = [this](Node* child) { return Step(child); };
    if (IsA(node, Var) && static_cast<int>(As<Var>(node)->varlevelsup) == level_) {
        return GroupColumn(As<Var>(node));
    }
    if (IsA(node, Query)) {
        ++level_;
        Node* converted = pg::RebuildChildren(node, step, true);
        --level_;
        return converted;
    }
    if (level_ == 0 && IsA(node, Aggref)) {
        const auto column = static_cast<AttrNumber>(pg::Intern(&calls_, node) + 1);
        return As(makeVar(kOutcomes, column, exprType(node), -1, exprCollation(node), 0));
    }
    const auto comparison = level_ == 0 ? AggregateComparison::Of(node) : std::nullopt;
    if (comparison && !list_member(calls_, comparison->aggregate)) {
        return Truth(*comparison);
    }
    return pg::RebuildChildren(node, step);
}

Node* AboveGroups::GroupColumn(const Var* column) {
    Var* below = pg::Copy(column);
    below->varlevelsup = 0;
    Var* above = makeVarFromTargetEntry(kGroups, AddOutput(groups_, below));
    above->varlevelsup = level_;
    return As(above);
}

Node* AboveGroups::Truth(const AggregateComparison& comparison) {
    AggregateComparison* kept = pg::New(comparison);
    kept->bound = Convert(kept->bound);
    comparisons_ = lappend(comparisons_, kept);
    return As(makeVar((calls_ != NIL ? kOutcomes : kGroups) + list_length(comparisons_), 1, BOOLOID, -1,
                      InvalidOid, 0));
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
    Query* outer = Wrap(Ground(query, Repeats::kIgnored));
    MoveOrder(written, outer, columns);
    outer->groupClause = written->distinctClause;
    outer->hasAggs = true;
    const Expr* lineage = LastOutput(outer)->expr;
    LastOutput(outer)->expr = AnyInGroup(lineage);
    return MergeEqualRows(outer, lineage);
}

// SELECT ... FROM (SELECT keys, arrays of the rows ... GROUP BY keys), _outcomes(...), _compared(...), ...
// WHERE having
Query* Grounder::GroundGroups(Query* query) {
    const Repeats repeats = query->hasAggs ? Repeats::kCount : Repeats::kIgnored;
    Expr* part = query->hasAggs ? Sites::TakeTag(query) : nullptr;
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
    AboveGroups above(groups, list_make2(query->targetList, query->havingQual));
    query->targetList = above.Convert(query->targetList);
    query->jointree->quals = above.Convert(std::exchange(query->havingQual, nullptr));
    part = above.Convert(part);

    const int first_weights = OutputCount(groups) + 1;
    for (const auto* comparison : Each<AggregateComparison>(above.comparisons())) {
        AddOutput(groups, comparison->weight);
    }
    TargetEntry* rows = AddOutput(groups, MakeRecord(AggregateInputs(above.calls())));
    Expr* lineage = GroundRows(groups, NIL, repeats);
    for (int column = first_weights; column < rows->resno; ++column) {
        OutputAt(groups, column)->expr = ArrayAggregate(OutputAt(groups, column)->expr);
    }
    rows->expr = ArrayAggregate(MakeRecord(lcons(lineage, As<RowExpr>(rows->expr)->args)));
    const TargetEntry* lineages = AddOutput(groups, ArrayAggregate(pg::Copy(lineage)));
    const TargetEntry* exists = AddOutput(groups, AnyInGroup(pg::Copy(lineage)));
    const bool has_keys = groups->groupClause != NIL;
    groups = SplitOnSpellings(groups, first_weights - 1, lineage);
    IncrementVarSublevelsUp(As(groups), 1, 1);

    // The planner drops those of these columns that are not used.
    AddToFrom(query, SubqueryEntry(groups));
    auto column = [&](int number) { return As<Expr>(ColumnOf(query, AboveGroups::kGroups, number)); };
    List* terms = NIL;
    auto join = [&](Expr* call, List* values) {
        terms = lappend(
            terms,
            LastColumnOf(query, AddToFrom(query, LateralFunctionEntry(call, lappend(values, lineage)))));
    };
    if (above.calls() != NIL) {
        GroupAggregates* aggregates = pg::New(GroupAggregates{above.calls(), has_keys});
        join(CallInternal("_outcomes", RECORDOID,
                          list_make3(runner_.HandleOf(aggregates), column(rows->resno), pg::Copy(part))),
             list_copy(above.calls()));
    } else if (has_keys) {
        terms = list_make1(column(exists->resno));
    }
    if (OutputCount(groups) > exists->resno) {
        terms = lappend(terms, column(OutputCount(groups)));
    }
    int weights = first_weights;
    for (const auto* comparison : Each<AggregateComparison>(above.comparisons())) {
        join(comparison->Call(column(lineages->resno), column(weights++), pg::Copy(part)),
             list_make1(makeBoolConst(true, false)));
    }
    AddOutput(query, GroundRows(query, terms));
    return query;
}

Query* Grounder::GroundSetOperation(Query* query, Repeats repeats) {
    Query* outer = MakeSelect();
    outer->cteList = query->cteList;
    Query* operation = GroundOperand(query, query->setOperations, repeats);
    AddToFrom(outer, SubqueryEntry(operation, false));
    for (int column = 1; column <= OutputCount(operation); ++column) {
        AddOutput(outer, ColumnOf(outer, 1, column));
    }
    MoveOrder(query, outer, OutputCount(query));
    return outer;
}

// The result is at the same query level as the operands of `query`.
Query* Grounder::GroundOperand(const Query* query, Node* operand, Repeats repeats) {
    check_stack_depth();
    if (IsA(operand, RangeTblRef)) {
        return Ground(rt_fetch(As<RangeTblRef>(operand)->rtindex, query->rtable)->subquery, repeats);
    }
    const auto* operation = As<SetOperationStmt>(operand);
    repeats = operation->all ? repeats : Repeats::kIgnored;
    Query* rows = nullptr;
    Expr* lineage = nullptr;
    const Expr* of_row = nullptr;  // the lineage of a row that can represent its group
    if (operation->op == SETOP_UNION) {
        rows = UnionAll(GroundUnionOperands(query, operation, repeats), OperandColumns(operation, 1));
        if (operation->all) {
            return rows;
        }
        of_row = LastOutput(rows)->expr;
        lineage = AnyInGroup(of_row);
    } else {
        ACER_ASSERT(!operation->all);
        // Each side has a column for its lineage.
        Query* left = Wrap(GroundOperand(query, operation->larg, repeats));
        Query* right = Wrap(GroundOperand(query, operation->rarg, repeats));
        AddOutput(left, LineageConstant(kNever));
        AddOutput(right, std::exchange(LastOutput(right)->expr, As<Expr>(LineageConstant(kNever))));
        rows = UnionAll(list_make2(left, right), OperandColumns(operation, 2));
        Expr* in_right = AnyInGroup(LastOutput(rows)->expr);
        rows->targetList = list_delete_last(rows->targetList);
        of_row = LastOutput(rows)->expr;
        lineage = AllOf(
            list_make2(AnyInGroup(of_row), operation->op == SETOP_EXCEPT ? Negation(in_right) : in_right));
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
    return MergeEqualRows(rows, of_row);
}

// A chain of UNION ALL stays flat.
List* Grounder::GroundUnionOperands(const Query* query, const SetOperationStmt* operation, Repeats repeats) {
    check_stack_depth();
    List* operands = NIL;
    for (Node* side : {operation->larg, operation->rarg}) {
        const auto* nested = As<SetOperationStmt>(side);
        const bool flat = IsA(side, SetOperationStmt) && nested->op == SETOP_UNION && nested->all &&
                          equal(nested->colTypes, operation->colTypes);
        operands = flat ? list_concat(operands, GroundUnionOperands(query, nested, repeats))
                        : lappend(operands, GroundOperand(query, side, repeats));
    }
    return operands;
}

}  // namespace acer
