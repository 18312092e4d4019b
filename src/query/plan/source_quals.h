// Prepares a pattern's query before the planner makes any path for it: adds quals to the source, and asks for
// the position of each row. Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace acer {

// What PrepareSource() tells the later steps. It travels as further arguments of the _recognize call, so that
// the planner treats its expressions as it does the call's own.
struct PreparedSource {
    static PreparedSource Read(const FuncExpr* call);

    FuncExpr* recognize;    // with its usual three arguments
    List* candidate_quals;  // those that were added for the variables' conditions
    List* start_limits;     // see OuterFilters
};

// For the support function of _recognize. Returns the call's replacement, or null if it has been prepared.
Node* PrepareSource(PlannerInfo* root, const FuncExpr* recognize);

// The range table index of the source, if it is one table with or without children; else 0.
int SoleTable(const Query* query, bool may_be_foreign = false);

}  // namespace acer
