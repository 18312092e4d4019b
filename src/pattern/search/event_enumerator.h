// EventEnumerator lists every match under SKIP TILL, depth first. That yields the matches in the order of
// their rows, and keeps only the path to the current one in memory, however many there are.
#pragma once

#include <cstdint>

#include "pattern/match/matcher.h"
#include "pattern/search/event_search.h"

namespace acer {

class EventEnumerator : public Matcher {
public:
    explicit EventEnumerator(const MatchContext& context);

protected:
    bool FindAt(Row start) override;
    bool FindAnother() override;

private:
    // Partial matches that have the same rows but different variables. The top level's nodes and branches are
    // the last ones in PartialMatches and `branches_`.
    struct Level {
        NodeId first_node;
        NodeId next_node;  // the first that has been neither reported nor given its branches
        int64_t first_branch;
        int64_t matches_before;
        uint64_t dependencies_before;
        Row descended_to = kNoRow;  // the row of the latest level above it
        int64_t matches_before_descent = 0;
    };

    void Push(NodeId first_node);
    bool Descend(Level level);
    void Pop(const Level& level);

    EventSearch search_;
    PagedVector<Level> levels_;
    PagedVector<EventSearch::Branch> branches_;
    int64_t matches_ = 0;
};

}  // namespace acer
