// Plans to read a join through the acer indexes of the table that has the time, with both phases of
// filtering. The source is planned again, with a CandidateScan (source/index_feed.h) as that table's only
// path. Everything here may raise a server error.
#pragma once

#include "query/plan/input_plan.h"

namespace acer {

// If there is no such plan, `why_not` is set, for EXPLAIN.
InputPlan PlanJoinedIndexes(const PatternSource& source, const char** why_not);

// For set_rel_pathlist_hook. It does nothing unless PlanJoinedIndexes() is planning that relation.
void ReplaceByCandidateScan(PlannerInfo* root, RelOptInfo* rel);

}  // namespace acer
