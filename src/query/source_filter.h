// Lets a foreign table send only the rows that some variable can take. The variables' conditions on their own
// rows become a condition of the source, which a wrapper such as postgres_fdw then ships by its usual rules.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/primnodes.h"
}

namespace acer {

// A condition that every row which can make a difference meets, or null. The arguments have been simplified,
// but may still hold subqueries. Throws server errors.
Expr* SourceFilterOf(FuncExpr* recognize, List* outputs);

}  // namespace acer
