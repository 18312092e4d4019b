// A standard pattern whose gaps nobody looks at, such as R Z* B Z*? M. Its matches are those of R B M
// under SKIP TILL ANY MATCH, and the gaps only say which is preferred: the latest row after a greedy one,
// the earliest after a reluctant one. So a gap is a jump to a candidate, however many rows it covers.
#pragma once

#include <cstdint>
#include <vector>

#include "pattern/match/event_search.h"
#include "pattern/match/matcher.h"

namespace acer {

class GapMatcher final : public Matcher {
public:
    explicit GapMatcher(const MatchContext& context);

private:
    bool FindAt(Row start) override;
    // Recurses once for each gap of the pattern.
    bool Complete(NodeId node);

    MatchContext context_;
    EventSearch search_;
    std::vector<std::vector<EventSearch::Branch>> branches_;  // by gap
};

}  // namespace acer
