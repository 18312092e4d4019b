#include "pattern/search/event_enumerator.h"

namespace acer {

EventEnumerator::EventEnumerator(const MatchContext& context)
    : Matcher(context), search_(context), levels_(context.pager), branches_(context.pager) {}

bool EventEnumerator::FindAt(Row start) {
    search_.StartAt(start);
    Push(0);
    return EventEnumerator::FindAnother();
}

void EventEnumerator::Push(NodeId first_node) {
    if (search_.partials().size() > first_node) {
        levels_.Append({first_node, first_node, branches_.size(), matches_, search_.dependencies()});
    }
}

bool EventEnumerator::FindAnother() {
    PartialMatches& partials = search_.partials();
    while (!levels_.empty()) {
        context_.budget.Spend();
        Level level = levels_.back();
        if (level.next_node == partials.size()) {
            if (!Descend(level)) {
                Pop(level);
            }
            continue;
        }
        const NodeId node = level.next_node++;
        levels_.Set(levels_.size() - 1, level);
        if (search_.KnownToFail(node)) {
            continue;
        }
        for (const LazyDfa::Transition transition : search_.automaton().Transitions(partials[node].state)) {
            const EventSearch::Branch branch = search_.Open(node, transition);
            if (branch.row != kNoRow) {
                branches_.Append(branch);
            }
        }
        if (search_.IsMatch(node)) {
            ++matches_;
            partials.MakeCurrent(node);
            return true;
        }
    }
    return false;
}

// A branch moves on only once its row's outcome is known, which may spare it the later ones.
bool EventEnumerator::Descend(Level level) {
    // Only MATCH_NUMBER() needs all partial matches of the same rows to advance together. Taken one at a
    // time, they need less memory, and each benefits from the memoized failures of the last.
    const bool together = context_.plan.numbered;
    Row earliest = kNoRow;
    for (int64_t i = level.first_branch; i < branches_.size(); ++i) {
        context_.budget.Spend();
        EventSearch::Branch branch = branches_[i];
        if (branch.row == level.descended_to && branch.row != kNoRow) {
            search_.Advance(branch, matches_ > level.matches_before_descent);
            branches_.Set(i, branch);
            level.descended_to = together ? level.descended_to : kNoRow;
        }
        earliest = std::min(earliest, branch.row);
    }
    if (earliest == kNoRow) {
        return false;
    }
    level.descended_to = earliest;
    level.matches_before_descent = matches_;
    levels_.Set(levels_.size() - 1, level);
    const NodeId first_node = search_.partials().size();
    for (int64_t i = level.first_branch;
         i < branches_.size() && (together || search_.partials().size() == first_node); ++i) {
        if (const EventSearch::Branch branch = branches_[i]; branch.row == earliest) {
            search_.Extend(branch);
        }
    }
    Push(first_node);
    return true;
}

void EventEnumerator::Pop(const Level& level) {
    PartialMatches& partials = search_.partials();
    for (NodeId node = level.first_node; matches_ == level.matches_before && node < partials.size(); ++node) {
        search_.NoteFailure(node, level.dependencies_before);
    }
    partials.Truncate(level.first_node);
    branches_.Truncate(level.first_branch);
    levels_.RemoveLast();
}

}  // namespace acer
