// Finds the comparisons of a time with now(), such as ts < now() - INTERVAL '1 hour' or current_date - day
// > 7. Everything here may raise a server error.
#pragma once

#include "watch/locality/wait.h"

namespace acer {

// Returns a Wait for each comparison in level.query, but not in its subqueries. It may rewrite the
// comparisons in place, into equivalent forms.
List* FindNowComparisons(const Wait& level);

// What stands for now() in a Wait's reading.
Expr* NowParameter();
// If the node is now(), current_date or their like: the same, computed from `now`. Otherwise null.
Expr* WithNowAs(const Node* node, const Expr* now);

}  // namespace acer
