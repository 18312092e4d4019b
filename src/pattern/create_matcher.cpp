#include "pattern/create_matcher.h"

#include "pattern/contiguous_matcher.h"
#include "pattern/event_enumerator.h"
#include "pattern/event_winner.h"
#include "pattern/gap_matcher.h"

namespace acer {

std::unique_ptr<Matcher> CreateMatcher(const MatchContext& context) {
    if (!context.plan.skips_rows()) {
        return std::make_unique<ContiguousMatcher>(context);
    }
    if (context.plan.pattern.strategy == Strategy::kContiguous) {
        return std::make_unique<GapMatcher>(context);
    }
    if (context.plan.pattern.resume == Resume::kEveryMatch) {
        return std::make_unique<EventEnumerator>(context);
    }
    return std::make_unique<EventWinner>(context);
}

}  // namespace acer
