// KeyedMatches finds a pattern's matches for one row of a join, where the join is on the pattern's partition
// keys. The server never pushes a join clause into a subquery, so the pattern is planned again, filtered by
// Params.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/extensible.h"
#include "nodes/pathnodes.h"
}

namespace acer {

extern const CustomScanMethods kKeyedMatchesMethods;

// Adds parameterized paths to a relation, if it is a subquery that puts out a pattern's keys. May raise a
// server error.
void OfferKeyedMatches(PlannerInfo* root, RelOptInfo* rel);

}  // namespace acer
