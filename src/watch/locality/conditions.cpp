#include "watch/locality/conditions.h"

#include "pg/runtime/guard.h"
#include "pg/trees/query_tree.h"

extern "C" {
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "parser/parse_clause.h"
}

namespace acer {

Var* ColumnOfTable(Oid table, AttrNumber column) {
    return pg::Call([&] {
        Var* variable = makeVar(1, column, InvalidOid, -1, InvalidOid, 0);
        get_atttypetypmodcoll(table, column, &variable->vartype, &variable->vartypmod, &variable->varcollid);
        return variable;
    });
}

Oid BaseTypeOf(Oid table, AttrNumber column) {
    return pg::Call([&] { return getBaseType(get_atttype(table, column)); });
}

void Narrow(Expr*& condition, Expr* more) {
    condition = pg::Call([&] { return As<Expr>(make_and_qual(As(condition), As(more))); });
}

// COALESCE(condition) is opaque to the planner, which would otherwise estimate each value of a long list.
Expr* AsFilter(Expr* condition) {
    return pg::Call([&] {
        CoalesceExpr* filter = makeNode(CoalesceExpr);
        filter->coalescetype = BOOLOID;
        filter->args = list_make1(condition);
        filter->location = -1;
        return As<Expr>(filter);
    });
}

RowTest::RowTest(Expr* condition)
    : context_(CreateStandaloneExprContext()),
      test_(condition != nullptr ? ExecInitQual(make_ands_implicit(expression_planner(condition)), nullptr)
                                 : nullptr) {}

bool RowTest::Passes(TupleTableSlot* row) const {
    context_->ecxt_scantuple = row;
    return ExecQualAndReset(test_, context_);
}

void ReadColumn(const RuleSet& rules, Oid table, AttrNumber column, const Expr* condition, Rows rows,
                const std::function<void(NullableDatum)>& consume) {
    ReadColumns(rules, table, {&column, 1}, condition, rows, [&](const TupleTableSlot* row) {
        consume({row->tts_values[0], row->tts_isnull[0]});
    });
}

void ReadColumns(const RuleSet& rules, Oid table, std::span<const AttrNumber> columns, const Expr* condition,
                 Rows rows, const std::function<void(TupleTableSlot*)>& consume) {
    Query* query = pg::Call([&] {
        Query* select = MakeSelect();
        RangeTblEntry* entry = TableEntry(table);
        SetUncertaintyMark(entry, UncertaintyMark::kResolved);
        AddToFrom(select, entry);
        for (const AttrNumber column : columns) {
            AddOutput(select, ColumnOf(select, 1, column));
        }
        AddCondition(select, pg::Copy(condition));
        if (rows == Rows::kDistinct) {
            select->distinctClause =
                transformDistinctClause(make_parsestate(nullptr), &select->targetList, NIL, false);
        }
        return select;
    });
    RuleRunner runner(rules);
    const char* subject = "a lookup for the watch";
    runner.Run(runner.Plan(query, subject), subject, consume);
}

}  // namespace acer
