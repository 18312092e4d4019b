// Plans the lowered form of MATCH_RECOGNIZE as a custom scan, in place of its grouping.
//
// By then PostgreSQL has flattened views and subqueries, and has made paths for the source. query/plan offers
// other ways to read it, and the cheapest is taken.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace acer {

void InstallPlannerHook();

// Whether the query is a pattern over a table with an acer index. If so, the scan node may apply the source's
// quals itself, instead of running the source's plan.
bool PatternMayUseIndex(const PlannerInfo* root, const RelOptInfo* source);

}  // namespace acer
