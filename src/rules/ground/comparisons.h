// Grounds comparisons such as count(*) >= 5, sum(amount) > 1000 and max(level) < 3. Each asks only whether a
// weighted sum of rows reaches a bound, which is far cheaper than listing the aggregate's values.
//
// Everything here may raise a server error.
#pragma once

#include <optional>

#include "pg/runtime/server.h"

namespace acer {

struct AggregateComparison {
    // None if the expression is not of that kind.
    static std::optional<AggregateComparison> Of(const Node* expression);

    // The call that returns the truth values and their lineages. `part` is the group's tag; see Sites.
    Expr* Call(Expr* lineages, Expr* weights, Expr* part) const;

    Aggref* aggregate;
    Expr* weight;  // of a row, as a number; null if the aggregate leaves the row out
    Expr* bound;   // a number of that type, which is the same for all of a group's rows
    int orders;    // see pg::OrdersAccepted()
};

// The cell of a comparison's left (0) or right (1) operand, looking through a watch's _await() call.
ListCell* OperandAt(const OpExpr* comparison, int side);

// Whether the expression has one value for a group or for a subquery, and can be moved into either.
bool IsPlainOperand(const void* expression);

}  // namespace acer
