// Plans a query's FROM and WHERE once more, with other quals, as the server does for min() and max(); and
// turns the result into a SubPlan. Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/pathnodes.h"
#include "nodes/plannodes.h"
}

namespace acer::pg {

// Whether another extension has added the table's children to the planned query, as TimescaleDB does for a
// hypertable. It leaves out those that the quals exclude, and may reorder the rest.
bool IsExpandedByExtension(const RangeTblEntry* entry);

// A planner for the rows of `root`'s FROM that pass `quals` in place of its WHERE, sorted by the
// SortGroupClauses `order` if that comes cheap. It is for query_planner(). `root` has planned its own joins,
// and has removed none. Both are at the same query level, so they share their Vars and Params.
PlannerInfo* MakeSiblingPlanner(const PlannerInfo* root, List* quals, List* targets, List* order);

// subquery_planner() for a subquery in FROM.
PlannerInfo* PlanSubquery(PlannerInfo* root, Query* subquery);

// Makes the path's plan, and adds it to the statement's. The caller sets the `parameters`, which are
// PARAM_EXEC Params, before it runs the plan; EXPLAIN shows them as the `arguments`. Call it while `root`
// makes its plan.
SubPlan* MakeSubPlan(PlannerInfo* root, PlannerInfo* subroot, Path* path, const char* name,
                     const List* parameters, List* arguments);

}  // namespace acer::pg
