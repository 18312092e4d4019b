// The planner's part in a parallel run: whether one is safe, and how many workers it may have.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace acer {

// `source` is one table, which is read by its own path if it `scans`, and else by an acer index.
// `expressions` are the clause's. May raise a server error.
int PlanWorkers(PlannerInfo* root, RelOptInfo* source, List* expressions, bool scans);

}  // namespace acer
