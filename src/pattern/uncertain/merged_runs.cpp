#include "pattern/uncertain/merged_runs.h"

#include <algorithm>

namespace acer {

MergedRuns::MergedRuns(const MatchContext& context, Grounding& grounding, const RowCondition& condition_of)
    : MergingMatcher(context, grounding, condition_of), rows_(part_, 0) {
    for (const NeighbourRead& read : context.plan.neighbour_reads) {
        read_previous_ |= read.variables;
    }
}

void MergedRuns::StartPartition() {
    MergingMatcher::StartPartition();
    rows_.Start(context_.partition, condition_of_);
}

void MergedRuns::Pass(Row first) {
    // If the first row of a match reads the one before, there is a root for each row that may be that one.
    const bool has_many_roots = ReadsPrevious(LazyDfa::kStart);
    first = has_many_roots ? context_.partition.begin() : first;
    Thread root{PartialMatches::kRoot, LazyDfa::kStart, -1, -1, kNoRow, kAlways};
    threads_.clear();
    Begin(root, first);
    Vector<Thread> earlier;
    for (Row row = first; row < rows_.end() && part_.Spend(0); ++row) {
        part_.AddRows();
        part_.NoteWidth(threads_.size());
        earlier.clear();
        std::swap(earlier, threads_);
        const PresentRows::Facts& facts = rows_[row];
        for (size_t i = 0; i < earlier.size() && part_.Spend(); ++i) {
            Thread thread = earlier[i];
            if (row < thread.end) {
                Offer(thread, row);
            }
            if (thread.node == PartialMatches::kRoot && !has_many_roots) {
                Keep(thread);
            } else if (row + 1 < thread.end && facts.closes_from <= thread.previous) {
                thread.condition = circuit_.And(thread.condition, Not(facts.present));
                Keep(thread);
            }
        }
        if (has_many_roots) {
            root.previous = row;
            root.condition = facts.present;
            Begin(root, row + 1);
        }
    }
}

void MergedRuns::Offer(const Thread& thread, Row row) {
    const bool starts = thread.node == PartialMatches::kRoot;
    for (const auto [variable, target, is_guarded] : automaton_.Transitions(thread.state)) {
        if (!context_.partition.Allows(row, variable)) {
            continue;
        }
        const Row window_end = starts ? context_.partition.WindowEnd(row) : thread.window_end;
        const Literal condition =
            row < window_end ? grounding_.Sift(circuit_.And(thread.condition, rows_[row].present)) : kNever;
        if (condition == kNever) {
            continue;
        }
        const NodeId node = partials_.Add(thread.node, row, variable, target);
        partials_.MakeCurrent(node);
        previous_ = thread.previous;
        if (!std::ranges::all_of(context_.plan.conditions.checks[variable], [&](const Check& check) {
                return context_.evaluator.Test(check.term, row);
            })) {
            partials_.Truncate(node);
        } else if (!automaton_[target].accepts || Report(node, condition)) {
            Begin({node, target, starts ? row : thread.start, row, window_end, condition}, row + 1);
        }
    }
}

void MergedRuns::Begin(Thread thread, Row from) {
    thread.end = from < rows_.end() ? EndOf(thread, from) : from;
    if (thread.end > from) {
        words_.assign({static_cast<uint64_t>(thread.state), thread.node == PartialMatches::kRoot,
                       static_cast<uint64_t>(ReadsPrevious(thread.state) ? thread.previous : 0)});
        const VariableSet future = automaton_[thread.state].may_take;
        thread.future = FutureOf(thread.node, thread.start, {.future = future, .by_value = true}, words_);
        Keep(thread);
    }
}

void MergedRuns::Keep(const Thread& thread) {
    if (grounding_.Sift(thread.condition) == kNever) {
        return;
    }
    places_.resize(std::max(places_.size(), thread.future + 1));
    size_t& place = places_[thread.future];
    if (place >= threads_.size() || threads_[place].future != thread.future) {
        place = threads_.size();
        threads_.push_back(thread);
        return;
    }
    Thread& same = threads_[place];
    same.condition = circuit_.Or(same.condition, thread.condition);
    same.previous = std::max(same.previous, thread.previous);
    same.end = std::max(same.end, thread.end);
}

bool MergedRuns::ReadsPrevious(StateId state) {
    return std::ranges::any_of(automaton_.Transitions(state), [&](const LazyDfa::Transition& transition) {
        return read_previous_[transition.variable];
    });
}

// A limit is computed as its term would be for the row `from`.
Row MergedRuns::EndOf(const Thread& thread, Row from) {
    Row furthest = from;
    previous_ = thread.previous;
    for (const LazyDfa::Transition transition : automaton_.Transitions(thread.state)) {
        Row end = std::min(thread.window_end, rows_.end());
        for (const Check& check : context_.plan.conditions.checks[transition.variable]) {
            for (const LimitId limit : check.upper_limits) {
                partials_.MakeCurrent(thread.node);
                context_.match.Append(from, transition.variable);
                end = from < end ? context_.evaluator.FindLimit(limit, from, end) : end;
            }
        }
        furthest = std::max(furthest, end);
    }
    return furthest;
}

}  // namespace acer
