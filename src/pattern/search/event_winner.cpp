#include "pattern/search/event_winner.h"

#include <algorithm>
#include <functional>

namespace acer {

namespace {

// A search that wastes fewer partial matches than this leaves no note for later starts.
constexpr NodeId kFewestWorthNoting = 8;

// Terms on history keep partial matches from merging. But under SKIP TILL ANY MATCH they only rule matches
// out, so the winner without them is the winner if it meets them, as it mostly does. The longest match is
// sought to the end of the window, where an equality would have helped, so that pays only if next to nothing
// would merge.
bool OptimismPays(const MatchPlan& plan) {
    const auto hinders = [&](const HistoryRead& read) {
        using Kind = HistoryRead::Kind;
        const bool of_loop =
            read.set == kAllRows || (plan.conditions.sets[read.set] & plan.shape.repeating).any();
        return of_loop && read.favours == HistoryRead::Favours::kNothing &&
               (!plan.seeks_longest || read.kind == Kind::kEverything || read.kind == Kind::kAggregate);
    };
    return plan.pattern.strategy == Strategy::kAnyMatch && plan.shape.repeating.any() &&
           std::ranges::any_of(plan.conditions.reads, hinders);
}

}  // namespace

EventWinner::EventWinner(const MatchContext& context)
    : Matcher(context),
      search_(context),
      most_rows_(MostRows(context.plan.pattern.root)),
      tries_optimism_(OptimismPays(context.plan)),
      precedents_(context, search_) {}

void EventWinner::StartPartition() {
    Matcher::StartPartition();
    precedents_.Clear();
}

bool EventWinner::FindAt(Row start) {
    const Precedents::Advice advice = precedents_.Consult(start);
    enough_rows_ = context_.plan.seeks_longest ? std::min(most_rows_, advice.most_rows) : 0;
    const std::optional<NodeId> winner = advice.winner ? advice.winner : FindWinner(start);
    if (!winner) {
        return false;
    }
    PartialMatches& partials = search_.partials();
    if (partials.size() - partials[*winner].length >= kFewestWorthNoting) {
        precedents_.Note(*winner);
    }
    partials.MakeCurrent(*winner);
    return true;
}

std::optional<NodeId> EventWinner::FindWinner(Row start) {
    std::optional<NodeId> winner;
    if (tries_optimism_) {
        search_.SetOptimistic(true);
        winner = Search(start, kNoRow);
        search_.SetOptimistic(false);
        if (winner && !search_.Confirm(*winner)) {
            winner = SearchExactly(start, search_.partials()[*winner].row - start);
        }
    } else {
        winner = context_.plan.conditions.reads.empty() ? Search(start, kNoRow) : SearchExactly(start, 0);
    }
    return winner;
}

// A branch looks ahead for its row as soon as it is opened. If history rules out every row for it, that
// costs the rest of the window, however soon the winner ends. So search a short span first, and widen it.
std::optional<NodeId> EventWinner::SearchExactly(Row start, Row least_span) {
    if (enough_rows_ == kUnbounded) {
        return Search(start, kNoRow);
    }
    for (Row span = least_span + 16;; span *= 8) {
        const std::optional<NodeId> winner = Search(start, start + span);
        if (!search_.cut_short() || (winner && search_.partials()[*winner].length >= enough_rows_)) {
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
        if (const std::optional<NodeId> best = BestMatch(newest, enough_rows_)) {
            return best;
        }
        for (; newest < partials.size(); ++newest) {
            Enqueue(newest);
        }
        if (waiting_.size() > 4096 + 4 * queue_.size()) {
            ForgetFinished();
        }
    }
    const std::optional<NodeId> longest = context_.plan.seeks_longest ? BestMatch(0, 0) : std::nullopt;
    if (!longest) {
        NoteFailures(dependencies_before);
    }
    return longest;
}

// From the last node back, since the later ones are the longer, and a test of a match may read all its rows.
std::optional<NodeId> EventWinner::BestMatch(NodeId first_node, int64_t least_length) {
    PartialMatches& partials = search_.partials();
    std::optional<NodeId> best;
    for (NodeId node = partials.size() - 1; node >= first_node; --node) {
        context_.budget.Spend();
        const PartialMatches::Node last = partials[node];
        if (last.length >= least_length && search_.automaton()[last.state].accepts &&
            (!best || partials.IsLonger(node, *best)) && search_.IsMatch(node)) {
            best = node;
            least_length = last.length;
        }
    }
    return best;
}

// If the memo overflows, it keeps what it is told last, and the next start needs the earliest rows.
void EventWinner::NoteFailures(uint64_t dependencies_before) {
    const PartialMatches& partials = search_.partials();
    const bool is_absolute = search_.dependencies() == dependencies_before;
    for (NodeId node = partials.size() - 1; node >= 0; --node) {
        context_.budget.Spend();
        if (is_absolute || partials.size() >= kFewestWorthNoting || partials[node].length == 1) {
            search_.NoteFailure(node, dependencies_before);
        }
    }
}

// Where in waiting_ the partial matches with the same future are; its end if there are none.
size_t EventWinner::PlaceFor(NodeId node, LazyDfa::Transition transition) {
    if (!search_.DescribeFuture(node, transition, key_)) {
        return waiting_.size();
    }
    const size_t future = futures_.Intern(key_);
    if (future == waiting_for_.size()) {
        waiting_for_.push_back(waiting_.size());
    } else if (waiting_[waiting_for_[future]].branch.gap.first_forbidden <= search_.partials()[node].row &&
               waiting_[waiting_for_[future]].branch.row != kNoRow) {
        // That one has a forbidden row behind it, which this node has not.
        waiting_for_[future] = waiting_.size();
    }
    return waiting_for_[future];
}

void EventWinner::Enqueue(NodeId node) {
    context_.budget.Spend();
    if (search_.KnownToFail(node)) {
        return;
    }
    const PartialMatches::Node last = search_.partials()[node];
    for (const LazyDfa::Transition transition : search_.automaton().Transitions(last.state)) {
        const size_t place = PlaceFor(node, transition);
        if (place == waiting_.size()) {
            waiting_.push_back({});
        } else if (Waiting& rival = waiting_[place]; rival.branch.row != kNoRow) {
            rival.branch.node =
                search_.partials().IsBetter(node, rival.branch.node) ? node : rival.branch.node;
            continue;
        } else if (rival.exhausted) {
            continue;
        }
        const EventSearch::Branch branch = search_.Open(node, transition);
        waiting_[place] = {branch, branch.row == kNoRow && branch.gap.first_forbidden == kNoRow};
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
        search_.AdvanceUnlessBest(waiting_[waiting].branch);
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
