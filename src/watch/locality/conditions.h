// Builds, tests and runs quals on a single table, which they refer to as range table entry 1. Everything here
// throws server errors.
#pragma once

#include "rules/run/runner.h"

namespace acer {

Var* ColumnOfTable(Oid table, AttrNumber column);
Oid BaseTypeOf(Oid table, AttrNumber column);
// ANDs `more` onto the condition, which may be null.
void Narrow(Expr*& condition, Expr* more);
// Wraps the condition so that the planner uses it only as a filter, and does not estimate its parts.
Expr* AsFilter(Expr* condition);

// Evaluates a condition on slots. It lives in CurrentMemoryContext, and raises server errors unguarded.
class RowTest {
public:
    RowTest() = default;
    // If the condition is null, every row passes.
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
