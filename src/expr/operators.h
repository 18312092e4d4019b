// Checks on the operators in an expression: which are true equalities, and which cannot raise an error.
// Everything here may raise a server error.
#pragma once

#include "pg/trees/nodes.h"

namespace acer {

// Whether the operator is the equality by which the type is grouped.
bool IsOwnEquality(Oid operator_id, Oid type);
// Whether the two types have the same such operator.
bool AreEquatedAlike(Oid left, Oid right);
// True for InvalidOid too.
bool IsDeterministic(Oid collation);
// Whether the condition is its operands' own equality, under a deterministic collation.
bool IsEquality(const Expr* condition);

// Whether the term only compares columns, or parts of them, and so raises no error on any row.
bool CannotFail(Expr* term);

}  // namespace acer
