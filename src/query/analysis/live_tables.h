// The tables of a planned source that the planner has not pruned. Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace acer {

// `table` may be null.
bool IsLive(RelOptInfo* table);
// In the order of their bounds.
List* LiveChildren(const PlannerInfo* root, const RelOptInfo* parent);
// The RelOptInfos of the tables that hold a source's rows, less those that the planner has pruned. May raise
// a server error.
List* LiveTables(const PlannerInfo* root, RelOptInfo* source);

}  // namespace acer
