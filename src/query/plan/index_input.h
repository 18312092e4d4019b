// Plans to read a pattern's source through acer indexes: the cheapest one of each table that has any, and the
// planner's own path for each other table. Everything here may raise a server error.
#pragma once

#include "query/plan/input_plan.h"

namespace acer {

// If there is no such plan, `why_not` is set, for EXPLAIN.
InputPlan PlanIndexes(const PatternSource& source, double share, const char** why_not);

// The planner's cheapest path for the source or for one of its tables, giving these columns of it.
ScanPath* PlanPlainScan(const PatternSource& source, RelOptInfo* rel, PlannedScan::Role role);

}  // namespace acer
