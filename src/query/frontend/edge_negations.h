// Checks that each NOT which can come first or last in a match has a gap that ends.
#pragma once

#include "pattern/language/syntax.h"
#include "pg/runtime/server.h"

namespace acer {

// For a clause with no WITHIN. `parts` are its lowered parts, and `time` is its first ORDER BY key, or null.
// May raise a server error.
void CheckEdgeNegations(const Clause& clause, const List* parts, const Expr* time);

}  // namespace acer
