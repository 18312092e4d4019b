// Plans the lowered form of MATCH_RECOGNIZE as a custom scan, in place of its grouping.
//
// By then PostgreSQL has flattened views and subqueries, so a source that only filters and projects one
// table is that table with a list of conditions, and its indexes are within reach.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace acer {

void InstallPlannerHook();

bool IsAcerIndex(const IndexOptInfo* index);
// If so, the pattern may apply the source's clauses itself, instead of running its plan.
bool PatternMayUseIndex(const PlannerInfo* root, const RelOptInfo* source);

}  // namespace acer
