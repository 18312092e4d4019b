#include "pattern/search/create_matcher.h"

#include "pattern/search/chain_matcher.h"
#include "pattern/search/contiguous_matcher.h"
#include "pattern/search/event_enumerator.h"
#include "pattern/search/event_winner.h"
#include "pattern/search/gap_matcher.h"

namespace acer {

std::unique_ptr<Matcher> CreateMatcher(const MatchContext& context) {
    if (!context.plan.skips_rows()) {
        return std::make_unique<ContiguousMatcher>(context);
    }
    if (context.plan.pattern.strategy == Strategy::kContiguous) {
        return std::make_unique<GapMatcher>(context);
    }
    if (const std::optional<Chain> chain =
            context.plan.pattern.strategy == Strategy::kNextMatch ? Chain::Of(context.plan) : std::nullopt;
        chain && !chain->has_inner_negation()) {
        return std::make_unique<ChainMatcher>(context, *chain);
    }
    if (context.plan.pattern.resume == Resume::kEveryMatch && !context.plan.seeks_longest) {
        return std::make_unique<EventEnumerator>(context);
    }
    return std::make_unique<EventWinner>(context);
}

}  // namespace acer
