// GapMatcher serves a standard pattern such as R Z* B Z*? M, if nothing reads the rows of its gaps (Z). The
// matches are those of R B M under SKIP TILL ANY MATCH, and the gaps only say which is preferred: the latest
// row after a greedy gap, the earliest after a reluctant one. So a gap of any length is one jump.
#pragma once

#include <vector>

#include "pattern/match/matcher.h"
#include "pattern/search/event_search.h"

namespace acer {

class GapMatcher final : public Matcher {
public:
    explicit GapMatcher(const MatchContext& context);

private:
    bool FindAt(Row start) override;
    // Recurses once for each gap of the pattern.
    bool Complete(NodeId node);

    EventSearch search_;
    std::vector<std::vector<EventSearch::Branch>> branches_;  // by gap
};

}  // namespace acer
