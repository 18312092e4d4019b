// Lets a foreign table send only the rows that some variable can take. The variables' conditions on their own
// rows become a condition of the source, which a wrapper such as postgres_fdw then ships by its usual rules.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace acer {

// Conditions that every row which can make a difference meets. The query's WHERE and the other arguments have
// been simplified, but the latter may still hold subqueries. Throws server errors.
List* SourceFilterOf(const Query* query, FuncExpr* recognize, List* outputs);

// Takes them out of a source's conditions again. The user may have written the same ones as guards, so they
// stay if anything could raise an error without them. Throws server errors.
List* WithoutSourceFilter(List* conditions, FuncExpr* recognize, List* outputs);

}  // namespace acer
