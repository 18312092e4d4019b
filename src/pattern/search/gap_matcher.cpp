#include "pattern/search/gap_matcher.h"

#include <algorithm>

namespace acer {

GapMatcher::GapMatcher(const MatchContext& context)
    : Matcher(context), search_(context), branches_(context.plan.greedy_gaps.size()) {}

bool GapMatcher::FindAt(Row start) {
    search_.StartAt(start);
    const NodeId roots = search_.partials().size();
    for (NodeId root = 0; root < roots; ++root) {
        if (Complete(root)) {
            return true;
        }
    }
    return false;
}

bool GapMatcher::Complete(NodeId node) {
    PartialMatches& partials = search_.partials();
    const auto gap = static_cast<size_t>(partials[node].length - 1);
    if (gap == branches_.size()) {
        partials.MakeCurrent(node);
        return true;
    }
    if (search_.KnownToFail(node)) {
        return false;
    }
    const uint64_t dependencies_before = search_.dependencies();
    const bool greedy = context_.plan.greedy_gaps[gap];
    std::vector<EventSearch::Branch>& branches = branches_[gap];
    branches.clear();
    for (const LazyDfa::Transition transition : search_.automaton().Transitions(partials[node].state)) {
        branches.push_back(search_.Open(node, transition, greedy));
    }
    auto preference = [&](const EventSearch::Branch& branch) {
        return greedy && branch.row != kNoRow ? -branch.row : branch.row;
    };
    for (auto best = std::ranges::min_element(branches, {}, preference); best->row != kNoRow;
         best = std::ranges::min_element(branches, {}, preference)) {
        const NodeId child = search_.Extend(*best);
        if (Complete(child)) {
            return true;
        }
        partials.Truncate(child);
        search_.Advance(*best, false);
    }
    search_.NoteFailure(node, dependencies_before);
    return false;
}

}  // namespace acer
