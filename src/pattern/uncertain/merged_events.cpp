#include "pattern/uncertain/merged_events.h"

#include <algorithm>
#include <functional>

namespace acer {

MergedEvents::MergedEvents(const MatchContext& context, Grounding& grounding,
                           const RowCondition& condition_of)
    : MergingMatcher(context, grounding, condition_of), finder_(context, partials_) {}

void MergedEvents::Pass(Row first) {
    Partition& partition = context_.partition;
    threads_.clear();
    alarms_.clear();
    for (Row row = first; partition.Has(row) && part_.Spend(0); ++row) {
        part_.AddRows();
        new_waits_.clear();
        for (const LazyDfa::Transition transition : automaton_.Transitions(LazyDfa::kStart)) {
            const VariableId variable = transition.variable;
            if (partition.Allows(row, variable) && row < partition.WindowEnd(row) &&
                finder_.Accepts(PartialMatches::kRoot, variable, row)) {
                Take({PartialMatches::kRoot, row, partition.WindowEnd(row), variable, 0, kAlways}, row);
            }
        }
        while (!alarms_.empty() && alarms_.front().first == row && part_.Spend()) {
            std::ranges::pop_heap(alarms_, std::greater());
            const size_t thread = alarms_.back().second;
            alarms_.pop_back();
            Wake(thread, row);
        }
        // Only now, so that no partial match takes one row twice.
        for (size_t i = 0; i < new_waits_.size() && part_.Spend(); ++i) {
            Join(new_waits_[i], row);
        }
    }
}

StateId MergedEvents::TargetOf(const Wait& wait) {
    const StateId state = StateOf(wait.node);
    return automaton_.Step(wait.broken == 0 ? state : automaton_.Pass(state, ~VariableSet(wait.broken)),
                           wait.variable);
}

// The NOTs that a row can still break, to the harm of the wait.
VariableSet MergedEvents::NotsAhead(const Wait& wait) {
    const StateId state = StateOf(wait.node);
    const bool is_guarded = automaton_.Find(state, wait.variable).is_guarded;
    return is_guarded ? automaton_[state].waits & ~VariableSet(wait.broken) : VariableSet();
}

void MergedEvents::Wake(size_t thread, Row row) {
    Wait& wait = threads_[thread].wait;
    const bool takes = threads_[thread].takes == row;
    if (takes) {
        Take(wait, row);
    }
    Wait after_row = wait;
    for (const VariableId negated : Members(NotsAhead(wait))) {
        if (context_.partition.Allows(row, negated) && finder_.Accepts(wait.node, negated, row)) {
            after_row.broken |= uint64_t{1} << negated;
        }
    }
    const bool ends_wait = takes && context_.plan.pattern.strategy == Strategy::kNextMatch;
    if (ends_wait || after_row.broken != wait.broken) {
        const Literal present = condition_of_(row);
        if (!ends_wait && TargetOf(after_row) != LazyDfa::kDead) {
            after_row.condition = circuit_.And(wait.condition, present);
            new_waits_.push_back(after_row);
        }
        wait.condition = grounding_.Sift(circuit_.And(wait.condition, Not(present)));
    }
    Schedule(thread, row);
}

void MergedEvents::Take(const Wait& wait, Row row) {
    const StateId target = TargetOf(wait);
    const Literal condition = grounding_.Sift(circuit_.And(wait.condition, condition_of_(row)));
    if (condition == kNever) {
        return;
    }
    const NodeId node = partials_.Add(wait.node, row, wait.variable, target);
    if (automaton_[target].accepts && finder_.AcceptsAtEnd(node) && !Report(node, condition)) {
        return;
    }
    for (const LazyDfa::Transition transition : automaton_.Transitions(target)) {
        new_waits_.push_back({node, wait.start, wait.window_end, transition.variable, 0, condition});
    }
}

void MergedEvents::Join(const Wait& wait, Row row) {
    const StateId target = TargetOf(wait);
    const VariableSet nots = NotsAhead(wait);
    words_.assign({static_cast<uint64_t>(wait.variable), static_cast<uint64_t>(target), wait.broken,
                   static_cast<uint64_t>(nots.any() ? StateOf(wait.node) : LazyDfa::kDead)});
    const VariableSet future = automaton_[target].may_take | nots;
    const size_t number =
        FutureOf(wait.node, wait.start, {.future = future, .next = wait.variable, .by_value = true}, words_);
    threads_.resize(std::max(threads_.size(), number + 1));
    Thread& thread = threads_[number];
    if (thread.takes == kNoRow || wait.condition == kNever) {
        return;
    }
    if (thread.wait.condition != kNever) {
        thread.wait.condition = circuit_.Or(thread.wait.condition, wait.condition);
        return;
    }
    // A thread that died at a certain row may have looked far ahead already.
    thread.wait = wait;
    if (thread.takes <= row) {
        thread.cursor = finder_.Open(wait.node, wait.variable, row + 1);
    }
    Schedule(number, row);
}

void MergedEvents::Schedule(size_t number, Row row) {
    Thread& thread = threads_[number];
    Wait& wait = thread.wait;
    if (wait.condition == kNever) {
        return;
    }
    if (thread.takes <= row) {
        const Row next = finder_.Next(wait.node, thread.cursor, wait.window_end);
        const StateId target = TargetOf(wait);
        const bool can_finish =
            next != kNoRow &&
            context_.partition.HasCandidates(automaton_[target].must_take, next + 1, wait.window_end);
        thread.takes = can_finish ? next : kNoRow;
    }
    if (thread.takes == kNoRow) {
        return;
    }
    Row alarm = thread.takes;
    for (const VariableId negated : Members(NotsAhead(wait))) {
        RowFinder::Cursor forbidden = finder_.Open(wait.node, negated, row + 1);
        alarm = std::min(alarm, finder_.Next(wait.node, forbidden, alarm));
    }
    alarms_.emplace_back(alarm, number);
    std::ranges::push_heap(alarms_, std::greater());
}

}  // namespace acer
