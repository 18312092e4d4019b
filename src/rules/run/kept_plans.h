// Keeps the plans of a watch's small refreshes, of which planning would be a third. One refresh's queries
// differ from another's only in the constants of their conditions on tables. Those become parameters, and a
// plan is used again for an equal query, on about as many values, in tables of about the same size.
//
// It is all done for the current backend, and throws server errors.
#pragma once

#include <functional>
#include <map>

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/params.h"
#include "nodes/plannodes.h"
}

namespace acer {

// Which plans may stand in for each other.
struct PlanFamily {
    // Whoever has this number sees to it that the user, the settings and the catalogs have not changed. Zero
    // keeps no plan.
    uint64_t owner = 0;
    uint64_t breadth = 0;  // equal for conditions that cover about as many values

    bool operator==(const PlanFamily&) const = default;
};

// By table, a condition on entry 1. Queries see only the rows that meet it.
struct TableConditions : std::map<Oid, Expr*> {
    PlanFamily family = {};
};

// Replaces the conditions' constants by parameters, and returns their values. Returns null, and changes
// nothing, if their plans are not to be kept.
ParamListInfo Parameterize(TableConditions& conditions);

// A copy of the family's plan for the query, or else what `make_plan` gives. That may scribble on the query.
PlannedStmt* KeptPlanOf(const PlanFamily& family, const Query* query,
                        const std::function<PlannedStmt*()>& make_plan);

}  // namespace acer
