// Conditions on the rows of one table, which is their entry 1. Everything here throws server errors.
#pragma once

#include "rules/run/runner.h"

namespace acer {

Var* ColumnOfTable(Oid table, AttrNumber column);
Oid BaseTypeOf(Oid table, AttrNumber column);
// Makes the condition, which may be null, ask for more.
void Narrow(Expr*& condition, Expr* more);
// The same condition, which the planner will only test, and not look into.
Expr* AsFilter(Expr* condition);

// Tests rows in slots. It lives in CurrentMemoryContext, and unlike the rest it may raise a server error.
class RowTest {
public:
    RowTest() = default;
    // Every row passes a null.
    explicit RowTest(Expr* condition);
    bool Passes(TupleTableSlot* row) const;

private:
    ExprContext* context_ = nullptr;
    ExprState* test_ = nullptr;
};

// Gives `consume` a column of the table's rows that meet the condition. It asks for no privileges, so the
// values must not be shown.
enum class Rows : uint8_t { kAll, kDistinct };
void ReadColumn(const RuleSet& rules, Oid table, AttrNumber column, const Expr* condition, Rows rows,
                const std::function<void(NullableDatum)>& consume);
// The same for several columns. The slot is deformed.
void ReadColumns(const RuleSet& rules, Oid table, std::span<const AttrNumber> columns, const Expr* condition,
                 Rows rows, const std::function<void(TupleTableSlot*)>& consume);

}  // namespace acer
