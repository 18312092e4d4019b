#include "pattern/uncertain/possible_events.h"

#include <algorithm>
#include <utility>

#include "pattern/search/negation.h"

namespace acer {

PossibleEvents::PossibleEvents(const MatchContext& context, Grounding& grounding,
                               const RowCondition& condition_of)
    : PossibleMatcher(context, grounding, condition_of),
      automaton_(context.plan.nfa),
      negating_(context.plan.nfa, LazyDfa::AtEveryNot(context.plan.nfa)),
      finder_(context, partials_) {}

void PossibleEvents::Search(Row start, Vector<Outcome>& outcomes) {
    const Pattern& pattern = context_.plan.pattern;
    window_end_ = context_.partition.WindowEnd(start);
    branches_.clear();
    for (const auto [variable, target, is_guarded] : automaton_.Transitions(LazyDfa::kStart)) {
        if (start < window_end_ && context_.partition.Allows(start, variable) && CanFinish(target, start) &&
            finder_.Accepts(PartialMatches::kRoot, variable, start)) {
            Arrive(partials_.Add(PartialMatches::kRoot, start, variable, target), condition_of_(start),
                   outcomes);
        }
    }
    while (!branches_.empty() && part_.Spend()) {
        Branch& branch = branches_.back();
        const Row row =
            branch.waiting == kNever ? kNoRow : finder_.Next(branch.node, branch.cursor, window_end_);
        if (row == kNoRow || !CanFinish(branch.target, row)) {
            branches_.pop_back();
            continue;
        }
        const Literal present = condition_of_(row);
        if (Excludes(branch.node, present)) {
            continue;
        }
        const Literal taken = circuit_.And(branch.waiting, present);
        if (pattern.strategy == Strategy::kNextMatch && !branch.cursor.in_doubt) {
            branch.waiting = grounding_.Sift(circuit_.And(branch.waiting, Not(present)));
        }
        Arrive(partials_.Add(branch.node, row, branch.cursor.variable, branch.target), taken, outcomes);
    }
    if ((pattern.resume != Resume::kEveryMatch || pattern.prefers_longest) && part_.Spend()) {
        KeepWinners(outcomes);
    }
}

void PossibleEvents::Arrive(NodeId node, Literal condition, Vector<Outcome>& outcomes) {
    if (grounding_.Sift(condition) == kNever) {
        return;
    }
    const PartialMatches::Node last = partials_[node];
    if (automaton_[last.state].accepts && finder_.AcceptsAtEnd(node)) {
        outcomes.push_back({node, circuit_.And(condition, PassesNegations(node))});
    }
    for (const auto [variable, target, is_guarded] : automaton_.Transitions(last.state)) {
        branches_.push_back({node, target, finder_.Open(node, variable, last.row + 1), condition});
    }
}

bool PossibleEvents::CanFinish(StateId state, Row row) {
    return context_.partition.HasCandidates(automaton_[state].must_take, row + 1, window_end_);
}

bool PossibleEvents::Excludes(NodeId node, Literal row) {
    for (; circuit_.ChoiceOf(row) && node != PartialMatches::kRoot; node = partials_[node].parent) {
        if (circuit_.Exclusive(row, condition_of_(partials_[node].row))) {
            return true;
        }
    }
    return false;
}

// As Negations::Replay(), but a gap may or may not be clear, so the automaton is in one of several states.
Literal PossibleEvents::PassesNegations(NodeId node) {
    if (context_.plan.early_nots.empty()) {
        return kAlways;
    }
    partials_.MakeCurrent(node);
    const Match& match = context_.match;
    Vector<Reading> readings = {{LazyDfa::kStart, kAlways}};
    for (int64_t index = 0; index <= match.size(); ++index) {
        Vector<Reading> split;
        for (const Reading& reading : readings) {
            SplitByGap(node, index, reading, split);
        }
        readings.clear();
        for (const auto [state, condition] : split) {
            const StateId next = index < match.size()       ? negating_.Step(state, match[index].variable)
                                 : negating_[state].accepts ? LazyDfa::kStart
                                                            : LazyDfa::kDead;
            if (const auto same = std::ranges::find(readings, next, &Reading::state);
                same != readings.end()) {
                same->condition = circuit_.Or(same->condition, condition);
            } else if (next != LazyDfa::kDead) {
                readings.push_back({next, condition});
            }
        }
    }
    return readings.empty() ? kNever : readings[0].condition;
}

// Adds a reading for each way in which the NOTs before the match's row `index` can turn out.
void PossibleEvents::SplitByGap(NodeId node, int64_t index, Reading reading, Vector<Reading>& split) {
    Vector<std::pair<VariableSet, Literal>> ways = {{~VariableSet(), reading.condition}};
    for (const VariableId variable : Members(NotsThatMatter(negating_, reading.state, context_, index))) {
        const Literal clear = GapIsClear(node, variable, index);
        for (size_t way = ways.size(); way-- > 0 && part_.Spend();) {
            const VariableSet others = VariableSet(ways[way].first).reset(variable);
            if (negating_.Pass(reading.state, others) != LazyDfa::kDead) {
                ways.emplace_back(others, circuit_.And(ways[way].second, Not(clear)));
            }
            ways[way].second = circuit_.And(ways[way].second, clear);
        }
        std::erase_if(ways, [](const auto& way) { return way.second == kNever; });
    }
    for (const auto& [clear, condition] : ways) {
        split.push_back({negating_.Pass(reading.state, clear), condition});
    }
}

Literal PossibleEvents::GapIsClear(NodeId node, VariableId variable, int64_t index) {
    const auto [from, end] = GapBefore(context_, index, window_end_);
    Vector<Literal> forbidden;
    if (from < end) {
        RowFinder::Cursor cursor = finder_.Open(node, variable, from);
        for (Row row = finder_.Next(node, cursor, end); row != kNoRow && part_.Spend();
             row = finder_.Next(node, cursor, end)) {
            forbidden.push_back(condition_of_(row));
        }
    }
    const Literal clear = Not(circuit_.Or(forbidden));
    const bool is_last = index == context_.match.size();
    return clear != kNever && is_last && finder_.MayStillCome(node, variable) ? kNever : clear;
}

void PossibleEvents::KeepWinners(Vector<Outcome>& outcomes) {
    std::ranges::sort(outcomes, [&](const Outcome& a, const Outcome& b) {
        if (context_.plan.seeks_longest) {
            return partials_.IsLonger(a.match, b.match);
        }
        const Row end_a = partials_[a.match].row;
        const Row end_b = partials_[b.match].row;
        return end_a != end_b ? end_a < end_b : partials_.IsBetter(a.match, b.match);
    });
    Literal open = kAlways;
    for (Outcome& outcome : outcomes) {
        const Literal holds = std::exchange(outcome.condition, circuit_.And(open, outcome.condition));
        open = circuit_.And(open, Not(holds));
    }
}

}  // namespace acer
