// An InputPlan is one way for the pattern node to read its source, with its cost. The planner makes one for
// each way that is legal and may pay, and takes the cheapest. Nothing here has a destructor.
#pragma once

#include "query/analysis/planned_clause.h"
#include "query/plan/estimates.h"
#include "query/plan/source_quals.h"

namespace acer {

// A pattern whose source the planner has made paths for.
struct PatternSource {
    PlannerInfo* root;
    RelOptInfo* rel;
    const PatternFacts& facts;
    const PreparedSource& prepared;
    const Estimates& estimates;
    List* columns;  // the Vars and PlaceHolderVars that the clause reads
};

struct ScanPath {
    PlannedScan scan = {};  // its `places` are from PlaceOf() until RankOf() numbers them
    Path* path = nullptr;
    Cost cost = 0;  // of one run, with what the node does for it alone
    // For a SubPlan:
    PlannerInfo* subroot = nullptr;
    const char* name = nullptr;
    List* parameters = NIL;
    List* arguments = NIL;
};

struct IndexedTable {
    PlannedTable table;
    List* place;  // from PlaceOf()
};

struct InputPlan {
    // Of the share of its rows that the query above will take.
    Cost CostOf(double share) const { return startup_cost + share * (total_cost - startup_cost); }

    Input input = Input::kScan;
    Cost startup_cost = INFINITY;  // if there is no such way
    Cost total_cost = INFINITY;
    List* scans = NIL;  // ScanPaths
    PlannedAnchor anchor = {};

    // For acer indexes:
    List* indexed_tables = NIL;  // IndexedTables
    List* filter = NIL;
    Cost index_cost = 0;    // of reading them, ...
    double index_rows = 0;  // ... and what they give
    // Beneath a join: the table's columns that the join reads, and the source's columns with those.
    List* fed_columns = NIL;
    List* columns = NIL;
    bool feeds_roots = false;  // see PlannedClause

    bool exists() const { return std::isfinite(total_cost); }
};

// For a query that takes this share of the matches. On a tie, the first is.
inline bool IsPreferred(const InputPlan& plan, const InputPlan& other, double share) {
    return plan.exists() && !(other.exists() && query_settings.forces(other.input)) &&
           (!other.exists() || query_settings.forces(plan.input) ||
            plan.CostOf(share) <= other.CostOf(share));
}

}  // namespace acer
