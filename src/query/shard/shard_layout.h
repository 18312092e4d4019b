// Finds out whether each PARTITION BY group of a source lies on one shard. It trusts the bounds of foreign
// partitions, as the planner does. Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace acer {

// Divides the source's LiveTables() into lists, each of one server, such that rows that are equal in `keys`
// lie in one list. NIL if that cannot be done.
List* DivideByKeys(PlannerInfo* root, RelOptInfo* source, List* keys);

}  // namespace acer
