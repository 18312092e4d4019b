#include "pattern/search/event_search.h"

#include <algorithm>
#include <utility>

#include "pattern/match/signature.h"
#include "pattern/search/dominance.h"

namespace acer {
namespace {

// So many rows in a row must fail before a branch turns to BarrenRows.
constexpr int16_t kFewestBarrenRows = 4;
// A start that fails sooner is not worth remembering.
constexpr int64_t kFewestStepsWasted = 32;

}  // namespace

EventSearch::EventSearch(const MatchContext& context)
    : context_(context),
      any_match_(context.plan.pattern.strategy != Strategy::kNextMatch),
      automaton_(context.plan.nfa, context.plan.early_nots),
      partials_(context),
      finder_(context, partials_),
      negations_(context, automaton_, partials_, finder_),
      memo_(context),
      barren_(context.table_bytes),
      path_(context.pager) {}

void EventSearch::StartAt(Row start, Row limit) {
    Partition& partition = context_.partition;
    partials_.Truncate(0);
    memo_.StartAt(start);
    window_end_ = partition.WindowEnd(start);
    end_ = std::min(window_end_, limit);
    rows_follow_ = end_ != kNoRow && partition.Has(end_);
    // Where months differ in length, a later start's window can end sooner, and leave out a forbidden row.
    sees_all_rows_ =
        window_end_ == kNoRow || (!partition.Has(window_end_) && context_.plan.shape.trailing_nots.none());
    steps_before_start_ = context_.budget.spent();
    if (std::exchange(noted_partition_, partition.begin()) != partition.begin() &&
        (!barren_.empty() || hopeless_starts_.size() > 0)) {
        barren_.Clear();
        hopeless_starts_.Clear();
    }
    for (const auto [variable, target, is_guarded] : automaton_.Transitions(LazyDfa::kStart)) {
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
    return real && finder_.AcceptsAtEnd(node) &&
           (context_.plan.early_nots.empty() || negations_.Replay(node, window_end_));
}

EventSearch::Branch EventSearch::Open(NodeId node, LazyDfa::Transition transition, bool backward) {
    const Row from = partials_[node].row + 1;
    Branch branch{.node = node,
                  .row = kNoRow,
                  .target = transition.target,
                  .is_guarded = transition.is_guarded && !optimistic(),
                  .backward = backward,
                  .cursor = finder_.Open(node, transition.variable, from),
                  .gap = {from}};
    branch.barren_from = branch.cursor.next;
    Seek(branch);
    return branch;
}

NodeId EventSearch::Extend(const Branch& branch) {
    ACER_ASSERT(branch.row != kNoRow);
    return partials_.Add(branch.node, branch.row, branch.cursor.variable, branch.target);
}

void EventSearch::Advance(Branch& branch, bool was_fruitful) {
    if (!any_match_ || branch.backward) {
        AdvanceUnlessBest(branch);
        return;
    }
    if (was_fruitful) {
        NoteBarrenRows(branch, branch.cursor.previous);
        branch.barren_rows = 0;
        branch.barren_from = branch.cursor.next;
    } else if (!SkipDominatedRows(branch)) {
        NoteBarrenRows(branch, BarrenRows::kNoEnd);
        branch.row = kNoRow;
        return;
    } else if (++branch.barren_rows % kFewestBarrenRows == 0) {
        branch.barren_rows = kFewestBarrenRows;
        SkipBarrenRows(branch);
    }
    const uint64_t was_broken = branch.gap.broken;
    Seek(branch);
    if (branch.gap.broken != was_broken) {
        // From here on the branch has another target.
        branch.barren_rows = 0;
        branch.barren_from = branch.cursor.previous;
    } else if (branch.row == kNoRow) {
        NoteBarrenRows(branch, BarrenRows::kNoEnd);
    }
}

void EventSearch::AdvanceUnlessBest(Branch& branch) {
    if (branch.backward || branch.cursor.in_doubt || (any_match_ && SkipDominatedRows(branch))) {
        Seek(branch);
    } else {
        branch.row = kNoRow;
    }
}

// Returns whether any of the branch's later rows are left.
bool EventSearch::SkipDominatedRows(Branch& branch) {
    RowFinder::Cursor& cursor = branch.cursor;
    if (optimistic() || cursor.in_doubt) {
        return !optimistic();
    }
    const Row until = DominatedUntil(context_, automaton_, partials_, finder_, branch.node,
                                     {cursor.variable, branch.target, branch.is_guarded}, branch.row, end_);
    if (until != kNoRow && until > branch.row + 1) {
        cursor.next = std::max(cursor.next, context_.partition.Seek(cursor.variable, until));
    }
    return until != kNoRow;
}

void EventSearch::Seek(Branch& branch) {
    if (branch.backward) {
        do {
            branch.row =
                finder_.Previous(branch.node, branch.cursor, std::min(end_, FailsFrom(branch.target)));
        } while (branch.row != kNoRow && !CanFinish(branch.target, branch.row));
        return;
    }
    if (branch.is_guarded) {
        SeekAcrossGap(branch);
    } else {
        branch.row = finder_.Next(branch.node, branch.cursor, std::min(end_, FailsFrom(branch.target)));
    }
    // What rules out this row rules out every later one too.
    if (branch.row != kNoRow && !CanFinish(branch.target, branch.row)) {
        branch.row = kNoRow;
    }
}

// Either the row or a forbidden one may be far, so both are sought in stretches that grow.
void EventSearch::SeekAcrossGap(Branch& branch) {
    for (Row span = 32;; span *= 4) {
        const Row end = std::min(end_, FailsFrom(branch.target));
        const Row until = std::min(end, branch.gap.seen_until + span);
        branch.row = finder_.Next(branch.node, branch.cursor, until);
        if (branch.row == kNoRow &&
            (until == end || branch.cursor.is_finished || !context_.partition.Has(until))) {
            return;
        }
        const StateId target = negations_.Cross(branch.node, branch.gap, branch.cursor.variable,
                                                std::min(branch.row, until), branch.target);
        if (target == LazyDfa::kDead) {
            branch.row = kNoRow;
            return;
        }
        branch.target = target;
        if (branch.row != kNoRow) {
            return;
        }
    }
}

bool EventSearch::DescribeFuture(NodeId node, LazyDfa::Transition transition, Vector<uint64_t>& words) {
    const auto [variable, target, is_guarded] = transition;
    const StateId guarding = is_guarded && !optimistic() ? partials_[node].state : LazyDfa::kDead;
    words.assign(
        {static_cast<uint64_t>(variable), static_cast<uint64_t>(target), static_cast<uint64_t>(guarding)});
    if (optimistic() || context_.plan.conditions.reads.empty()) {
        return true;
    }
    partials_.MakeCurrent(node);
    const VariableSet future =
        automaton_[target].may_take | (is_guarded ? automaton_[guarding].waits : VariableSet());
    return AppendSignature(context_, {.future = future, .next = variable, .by_value = true}, words) !=
           Signature::kNone;
}

// Whether what fails now would fail for any later start too.
bool EventSearch::MayShareFailures() const {
    return sees_all_rows_ && !rows_follow_ && !optimistic();
}

void EventSearch::SkipBarrenRows(Branch& branch) {
    RowFinder::Cursor& cursor = branch.cursor;
    if (barren_.empty() || !DescribeFuture(branch.node, {cursor.variable, branch.target, false}, future_)) {
        return;
    }
    if (const std::optional<int64_t> end = barren_.EndOf(future_, cursor.next)) {
        ++finder_.dependencies;
        cursor.is_finished |= *end == BarrenRows::kNoEnd;
        cursor.next = cursor.previous = cursor.is_finished ? cursor.next : *end;
    }
}

void EventSearch::NoteBarrenRows(const Branch& branch, int64_t end) {
    if (branch.barren_rows >= kFewestBarrenRows && MayShareFailures() &&
        DescribeFuture(branch.node, {branch.cursor.variable, branch.target, false}, future_)) {
        barren_.Note(future_, branch.barren_from, end);
    }
}

bool EventSearch::DescribeStart(NodeId root, bool loosely, Vector<uint64_t>& words) {
    const PartialMatches::Node first = partials_[root];
    // A later start has a shorter gap for a NOT.
    if (!any_match_ || !sees_all_rows_ || context_.plan.has_late_nots ||
        automaton_[first.state].waits.any() || context_.evaluator.LacksTime(first.row)) {
        return false;
    }
    partials_.MakeCurrent(root);
    words.assign({static_cast<uint64_t>(first.state), static_cast<uint64_t>(first.variable)});
    const SignatureScope scope{
        .future = automaton_[first.state].may_take, .by_value = true, .ignores_least_gaps = loosely};
    return AppendSignature(context_, scope, words) != Signature::kNone;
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
    return finder_.AcceptsAtEnd(node) &&
           (context_.plan.early_nots.empty() || negations_.Allow(node, window_end_));
}

// In a loop, and before a NOT, every row of a step is tried. So first see that the steps after it can have
// any.
bool EventSearch::LacksRequiredRow(NodeId node) {
    const PartialMatches::Node last = partials_[node];
    const MatchPlan& plan = context_.plan;
    const LazyDfa::State& state = automaton_[last.state];
    const bool is_before_loop =
        !plan.shape.repeating[last.variable] && (state.may_take & plan.shape.repeating).any();
    const bool may_be_before_not = any_match_ && !plan.early_nots.empty() && state.waits.none();
    return (is_before_loop || may_be_before_not) &&
           std::ranges::any_of(state.must_take, [&](VariableId variable) {
               return finder_.LacksEqualRow(node, variable, window_end_);
           });
}

bool EventSearch::KnownToFail(NodeId node) {
    const PartialMatches::Node last = partials_[node];
    if (last.length == 1 && hopeless_starts_.size() > 0 && DescribeStart(node, true, future_) &&
        hopeless_starts_.Contains(future_)) {
        ++finder_.dependencies;
        return true;
    }
    // An optimistic search tries only a variable's first row, where a NOT may need a later one.
    if (optimistic()) {
        return false;
    }
    if (memo_.FailsAlways(last.state, last.row)) {
        return true;
    }
    if (LacksRequiredRow(node)) {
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
        // EventWinner merges partial matches, so only a later start can use its failures. Short ones are not
        // worth noting: with a window, only one path leads to each second row.
        const MatchPlan& plan = context_.plan;
        const bool depth_first = (plan.pattern.resume == Resume::kEveryMatch && !plan.seeks_longest) ||
                                 plan.pattern.strategy == Strategy::kContiguous;
        if ((depth_first || (!plan.windowed && MayShareFailures())) &&
            last.length > (plan.windowed ? 2 : 1)) {
            partials_.MakeCurrent(node);
            memo_.NoteForHistory(last.state, last.row, automaton_[last.state].may_take);
        }
        if (last.length == 1 && !rows_follow_ &&
            context_.budget.spent() - steps_before_start_ >= kFewestStepsWasted &&
            DescribeStart(node, true, future_)) {
            if (hopeless_starts_.bytes() > context_.table_bytes) {
                hopeless_starts_.Clear();
            }
            hopeless_starts_.Intern(future_);
        }
    } else if (any_match_ && automaton_[last.state].waits.none()) {
        NoteFailsFrom(last.state, last.row);
    } else {
        memo_.NoteAlways(last.state, last.row);
    }
}

}  // namespace acer
