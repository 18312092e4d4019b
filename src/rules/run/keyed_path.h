// Plans keyed scans, which stand in for an index. Grounding needs every row that a correlated subquery could
// find, so the planner cannot use a semi-join; and possible events have no indexes. A keyed scan reads its
// relation once, sorts it, and answers each rescan by binary search. Even with no key, it saves a rule that
// runs world by world from filtering the relation again in each world.
//
// Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace acer {

void RegisterKeyedScan();
// For set_rel_pathlist_hook.
void OfferKeyedPaths(PlannerInfo* root, RelOptInfo* rel, const RangeTblEntry* entry);

}  // namespace acer
