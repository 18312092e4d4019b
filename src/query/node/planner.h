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
// Whether the query is a pattern over a table with an acer index. If so, the scan node may apply the source's
// quals itself, instead of running the source's plan.
bool PatternMayUseIndex(const PlannerInfo* root, const RelOptInfo* source);

}  // namespace acer
