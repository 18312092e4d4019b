// Runs a plan for a set-returning function, one row for each call, so that a caller who stops asking
// stops the work. Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/execnodes.h"
#include "nodes/plannodes.h"
}

namespace acer {

class ResultStream;

// The stream lives in CurrentMemoryContext, and is closed at its end or when `owner` is shut down.
// `result` makes each value from the plan's row, which is its outer tuple.
ResultStream* OpenResultStream(PlannedStmt* plan, ParamListInfo values, const char* text, Expr* result,
                               ExprContext* owner);

// False at the end. The value is good until the next call.
bool NextResult(ResultStream* stream, Datum* value);

}  // namespace acer
