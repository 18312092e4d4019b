// A qual on a subquery's column is pushed into the subquery, where the column's expression then runs ahead of
// the quals that may guard it. So whether a qual can fail depends on what its columns stand for.
#pragma once

#include "pg/runtime/server.h"

namespace acer {

// Whether the expression, over the query's range table, raises no error wherever the planner may move it.
// True for null. May raise a server error.
bool CannotFailAnywhere(const Query* query, const void* expression);

}  // namespace acer
