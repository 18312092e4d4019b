#include "pattern/uncertain/create_possible_matcher.h"

#include "pattern/uncertain/merged_events.h"
#include "pattern/uncertain/merged_runs.h"
#include "pattern/uncertain/possible_events.h"
#include "pattern/uncertain/possible_runs.h"

namespace acer {

std::unique_ptr<PossibleMatcher> CreatePossibleMatcher(const MatchContext& context, Grounding& grounding,
                                                       const PossibleMatcher::RowCondition& condition_of) {
    if (context.plan.merging != MatchPlan::Merging::kNone && context.plan.skips_rows()) {
        return std::make_unique<MergedEvents>(context, grounding, condition_of);
    }
    if (context.plan.merging != MatchPlan::Merging::kNone) {
        return std::make_unique<MergedRuns>(context, grounding, condition_of);
    }
    if (context.plan.pattern.strategy == Strategy::kContiguous) {
        return std::make_unique<PossibleRuns>(context, grounding, condition_of);
    }
    return std::make_unique<PossibleEvents>(context, grounding, condition_of);
}

}  // namespace acer
