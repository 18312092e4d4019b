#include "pattern/search/event_search.h"

#include <algorithm>

namespace acer {

EventSearch::EventSearch(const MatchContext& context)
    : context_(context),
      any_match_(context.plan.pattern.strategy != Strategy::kNextMatch),
      automaton_(context.plan.nfa, false),
      partials_(context),
      finder_(context, partials_),
      negations_(context, partials_, finder_),
      memo_(context),
      path_(context.pager) {}

void EventSearch::StartAt(Row start, Row limit) {
    Partition& partition = context_.partition;
    partials_.Truncate(0);
    memo_.StartAt(start);
    window_end_ = partition.WindowEnd(start);
    end_ = std::min(window_end_, limit);
    rows_follow_ = end_ != kNoRow && partition.Has(end_);
    for (const auto [variable, target] : automaton_.Transitions(LazyDfa::kStart)) {
        if (start < end_ && partition.Allows(start, variable) && CanFinish(target, start) &&
            finder_.Accepts(PartialMatches::kRoot, variable, start)) {
            partials_.Add(PartialMatches::kRoot, start, variable, target);
        }
    }
}

bool EventSearch::Confirm(NodeId node) {
    ACER_ASSERT(!optimistic());
    for (NodeId step = node; step != PartialMatches::kRoot; step = partials_[step].parent) {
        path_.Append(step);
    }
    // Test in row order, because an earlier row's terms may guard a later row's against errors.
    bool real = true;
    for (; !path_.empty(); path_.RemoveLast()) {
        context_.budget.Spend();
        const PartialMatches::Node last = partials_[path_.back()];
        real = real && finder_.Accepts(last.parent, last.variable, last.row);
    }
    return real && IsMatch(node);
}

EventSearch::Branch EventSearch::Open(NodeId node, LazyDfa::Transition transition, bool backward) {
    const Row from = partials_[node].row + 1;
    Branch branch{node, kNoRow, transition.target, backward, finder_.Open(node, transition.variable, from)};
    Seek(branch, from);
    return branch;
}

NodeId EventSearch::Extend(const Branch& branch) {
    ACER_ASSERT(branch.row != kNoRow);
    return partials_.Add(branch.node, branch.row, branch.cursor.variable, branch.target);
}

void EventSearch::Advance(Branch& branch) {
    if (any_match_ || branch.cursor.in_doubt) {
        Seek(branch, branch.row);
    } else {
        branch.row = kNoRow;
    }
}

void EventSearch::Seek(Branch& branch, Row clear_until) {
    if (branch.backward) {
        do {
            branch.row =
                finder_.Previous(branch.node, branch.cursor, std::min(end_, FailsFrom(branch.target)));
        } while (branch.row != kNoRow && !CanFinish(branch.target, branch.row));
        return;
    }
    // What rules out the row that is found here rules out every later one too.
    branch.row = finder_.Next(branch.node, branch.cursor, std::min(end_, FailsFrom(branch.target)));
    if (branch.row != kNoRow && (!CanFinish(branch.target, branch.row) ||
                                 (!finder_.optimistic && negations_.Block(branch.node, branch.cursor.variable,
                                                                          clear_until, branch.row)))) {
        branch.row = kNoRow;
    }
}

bool EventSearch::CanFinish(StateId state, Row row) {
    if (row >= FailsFrom(state)) {
        return false;
    }
    const bool can = context_.partition.HasCandidates(automaton_[state].must_take, row + 1, end_);
    if (!can && !rows_follow_) {
        NoteFailsFrom(state, row);
    }
    return can;
}

Row EventSearch::FailsFrom(StateId state) const {
    const bool known =
        static_cast<size_t>(state) < fails_from_.size() && fails_from_[state] >= context_.partition.begin();
    return known ? fails_from_[state] : kNoRow;
}

void EventSearch::NoteFailsFrom(StateId state, Row row) {
    fails_from_.resize(std::max<size_t>(fails_from_.size(), state + 1), kNoRow);
    fails_from_[state] = std::min(FailsFrom(state), row);
}

bool EventSearch::IsMatch(NodeId node) {
    const PartialMatches::Node last = partials_[node];
    if (!automaton_[last.state].accepts || finder_.optimistic) {
        return automaton_[last.state].accepts;
    }
    return finder_.AcceptsAtEnd(node) && (negations_.empty() || negations_.Allow(node, window_end_));
}

bool EventSearch::KnownToFail(NodeId node) {
    const PartialMatches::Node last = partials_[node];
    if (memo_.FailsAlways(last.state, last.row)) {
        return true;
    }
    if (!memo_.MayFail(last.state, last.row)) {
        return false;
    }
    ++finder_.dependencies;
    partials_.MakeCurrent(node);
    return memo_.FailsForHistory(last.state, last.row, automaton_[last.state].may_take);
}

void EventSearch::NoteFailure(NodeId node, uint64_t dependencies_before) {
    const PartialMatches::Node last = partials_[node];
    if (rows_follow_ || dependencies() != dependencies_before) {
        // EventWinner merges partial matches instead of memoizing them. Short ones are not worth noting: with
        // a window, only one path leads to each second row.
        const Pattern& pattern = context_.plan.pattern;
        const bool depth_first =
            pattern.resume == Resume::kEveryMatch || pattern.strategy == Strategy::kContiguous;
        if (depth_first && last.length > (context_.plan.windowed ? 2 : 1)) {
            partials_.MakeCurrent(node);
            memo_.NoteForHistory(last.state, last.row, automaton_[last.state].may_take);
        }
    } else if (any_match_) {
        NoteFailsFrom(last.state, last.row);
    } else {
        memo_.NoteAlways(last.state, last.row);
    }
}

}  // namespace acer
