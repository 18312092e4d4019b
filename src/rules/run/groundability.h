// Decides whether a query can be grounded (see rules/ground/ground_query.h), or must run world by world.
// Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

namespace acer {

// What keeps a bound query from being grounded, as in "a window function"; null if nothing does.
// On the way it drops each LIMIT that EXISTS makes pointless.
const char* WhyNotGrounded(Query* bound);

// The _recognize call of a query that is a pattern, or null.
FuncExpr* PatternOf(const Query* query);

}  // namespace acer
