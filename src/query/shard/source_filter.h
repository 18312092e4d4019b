// Lets a foreign table send only the rows that some variable can take. The variables' single-row terms become
// a qual of the table's scan, which postgres_fdw then ships by its usual rules.
#pragma once

#include "pg/runtime/server.h"

namespace acer {

// Conditions that every row which can make a difference meets. The arguments have been through the planner's
// preprocessing. Throws server errors.
List* SourceFilterOf(const Query* query, FuncExpr* recognize, List* outputs);

}  // namespace acer
