// Lets shards send only the rows that some variable can take. The variables' single-row terms become a qual
// of the source, which postgres_fdw or Citus then ships by its usual rules.
#pragma once

#include "query/shard/shippability.h"

namespace acer {

// Conditions that every row which can make a difference meets. The arguments have been
// simplified as by the planner. Throws server errors.
List* SourceFilterOf(const Query* query, FuncExpr* recognize, List* outputs, Shards shards);

}  // namespace acer
