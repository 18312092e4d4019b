#include "pattern/match/create_matcher.h"

#include "pattern/match/chain_matcher.h"
#include "pattern/match/contiguous_matcher.h"
#include "pattern/match/event_enumerator.h"
#include "pattern/match/event_winner.h"
#include "pattern/match/gap_matcher.h"

namespace acer {

std::unique_ptr<Matcher> CreateMatcher(const MatchContext& context) {
    if (!context.plan.skips_rows()) {
        return std::make_unique<ContiguousMatcher>(context);
    }
    if (context.plan.pattern.strategy == Strategy::kContiguous) {
        return std::make_unique<GapMatcher>(context);
    }
    if (const std::optional<ChainMatcher::Chain> chain = ChainMatcher::Chain::Of(context.plan)) {
        return std::make_unique<ChainMatcher>(context, *chain);
    }
    if (context.plan.pattern.resume == Resume::kEveryMatch) {
        return std::make_unique<EventEnumerator>(context);
    }
    return std::make_unique<EventWinner>(context);
}

}  // namespace acer
