#include "pattern/search/event_winner.h"

#include <algorithm>
#include <functional>

namespace acer {

EventWinner::EventWinner(const MatchContext& context) : Matcher(context), search_(context) {}

bool EventWinner::FindAt(Row start) {
    const MatchPlan& plan = context_.plan;
    std::optional<NodeId> winner;
    if (plan.conditions.reads.empty()) {
        winner = Search(start, kNoRow);
    } else if (plan.pattern.strategy == Strategy::kAnyMatch && plan.shape.repeating.any()) {
        // Terms on history keep partial matches from merging. But here they only rule matches out, so the
        // winner without them is the winner if it meets them, as it mostly does.
        search_.SetOptimistic(true);
        winner = Search(start, kNoRow);
        search_.SetOptimistic(false);
        if (winner && !search_.Confirm(*winner)) {
            winner = SearchExactly(start, search_.partials()[*winner].row - start);
        }
    } else {
        winner = SearchExactly(start, 0);
    }
    if (winner) {
        search_.partials().MakeCurrent(*winner);
    }
    return winner.has_value();
}

// A branch looks ahead for its row as soon as it is opened. If history rules out every row for it, that
// costs the rest of the window, however soon the winner ends. So search a short span first, and widen it.
std::optional<NodeId> EventWinner::SearchExactly(Row start, Row least_span) {
    for (Row span = least_span + 16;; span *= 8) {
        const std::optional<NodeId> winner = Search(start, start + span);
        if (winner || !search_.cut_short()) {
            return winner;
        }
    }
}

std::optional<NodeId> EventWinner::Search(Row start, Row limit) {
    PartialMatches& partials = search_.partials();
    search_.StartAt(start, limit);
    const uint64_t dependencies_before = search_.dependencies();
    queue_.clear();
    ForgetFinished();
    for (NodeId newest = 0; newest < partials.size(); TakeNextRow()) {
        if (const std::optional<NodeId> best = BestMatch(newest)) {
            return best;
        }
        for (; newest < partials.size(); ++newest) {
            Enqueue(newest);
        }
        if (waiting_.size() > 4096 + 4 * queue_.size()) {
            ForgetFinished();
        }
    }
    for (NodeId node = 0; node < partials.size(); ++node) {
        context_.budget.Spend();
        search_.NoteFailure(node, dependencies_before);
    }
    return std::nullopt;
}

std::optional<NodeId> EventWinner::BestMatch(NodeId first_node) {
    PartialMatches& partials = search_.partials();
    std::optional<NodeId> best;
    for (NodeId node = first_node; node < partials.size(); ++node) {
        if (search_.IsMatch(node) && (!best || partials.IsBetter(node, *best))) {
            best = node;
        }
    }
    return best;
}

void EventWinner::Enqueue(NodeId node) {
    context_.budget.Spend();
    if (search_.KnownToFail(node)) {
        return;
    }
    const StateId state = search_.partials()[node].state;
    const bool has_history = !search_.optimistic() && !context_.plan.conditions.reads.empty();
    for (const LazyDfa::Transition transition : search_.automaton().Transitions(state)) {
        key_.assign({static_cast<uint64_t>(transition.variable), static_cast<uint64_t>(transition.target)});
        if (has_history) {
            search_.partials().MakeCurrent(node);
        }
        const SignatureScope scope{.future = search_.automaton()[transition.target].may_take,
                                   .next = transition.variable};
        size_t place = waiting_.size();
        if (!has_history || AppendSignature(context_, scope, key_) != Signature::kNone) {
            const size_t future = futures_.Intern(key_);
            if (future == waiting_for_.size()) {
                waiting_for_.push_back(place);
            }
            place = waiting_for_[future];
        }
        if (place == waiting_.size()) {
            waiting_.push_back({});
        } else if (Waiting& rival = waiting_[place]; rival.branch.row != kNoRow) {
            rival.branch.node =
                search_.partials().IsBetter(node, rival.branch.node) ? node : rival.branch.node;
            continue;
        } else if (rival.exhausted) {
            continue;
        }
        waiting_[place].branch = search_.Open(node, transition);
        waiting_[place].exhausted = waiting_[place].branch.row == kNoRow;
        Schedule(place);
    }
}

void EventWinner::Schedule(size_t waiting) {
    if (waiting_[waiting].branch.row != kNoRow) {
        queue_.emplace_back(waiting_[waiting].branch.row, waiting);
        std::ranges::push_heap(queue_, std::greater());
    }
}

void EventWinner::TakeNextRow() {
    const Row row = queue_.empty() ? kNoRow : queue_.front().first;
    while (!queue_.empty() && queue_.front().first == row) {
        context_.budget.Spend();
        std::ranges::pop_heap(queue_, std::greater());
        const size_t waiting = queue_.back().second;
        queue_.pop_back();
        search_.Extend(waiting_[waiting].branch);
        search_.Advance(waiting_[waiting].branch);
        Schedule(waiting);
    }
}

// Frees the finished branches. Those that still wait can no longer merge with new ones, which costs little,
// because this runs only when far more branches have finished than still wait.
void EventWinner::ForgetFinished() {
    futures_.Clear();
    waiting_for_.clear();
    if (queue_.empty()) {
        waiting_.clear();
        return;
    }
    Vector<Waiting> kept;
    for (auto& [row, waiting] : queue_) {
        kept.push_back(waiting_[std::exchange(waiting, kept.size())]);
    }
    waiting_ = std::move(kept);
    std::ranges::make_heap(queue_, std::greater());
}

}  // namespace acer
