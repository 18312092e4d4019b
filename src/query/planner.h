// Plans the lowered form of MATCH_RECOGNIZE as a custom scan, in place of its grouping.
//
// By then PostgreSQL has flattened views and subqueries, so a source that only filters and projects one
// table is that table with a list of conditions, and its indexes are within reach.
#pragma once

#include <cstdint>

#include "pg/server.h"

extern "C" {
#include "nodes/pathnodes.h"
#include "nodes/plannodes.h"
}

namespace acer {

void InstallPlannerHook();

// If so, the pattern may apply the source's clauses itself, instead of running its plan.
bool PatternMayUseIndex(const PlannerInfo* root, const RelOptInfo* source);

// What the planner leaves in the CustomScan. Its Vars are numbered by `columns`.
struct PlannedClause {
    static PlannedClause Read(const CustomScan* plan);

    FuncExpr* recognize;
    List* outputs;  // their values follow the columns in the scan's row
    List* columns;  // TargetEntries; the child plan gives those that are not only the filter's
    int column_count;
    List* children;        // the OIDs of the source's tables, in physical order, if it has several
    Oid table;             // with the next two, valid if `no_index` is null
    List* indexes;         // OIDs
    List* filter;          // the source's own conditions
    const char* no_index;  // why no index can serve the source
};

}  // namespace acer
