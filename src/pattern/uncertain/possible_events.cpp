#include "pattern/uncertain/possible_events.h"

#include <algorithm>
#include <utility>

#include "pattern/search/negation.h"

namespace acer {

PossibleEvents::PossibleEvents(const MatchContext& context, Grounding& grounding,
                               const RowCondition& condition_of)
    : PossibleMatcher(context, grounding, condition_of),
      automaton_(context.plan.nfa, false),
      negating_(context.plan.nfa, true),
      negations_(NegationsIn(context.plan.nfa)),
      finder_(context, partials_) {}

void PossibleEvents::Search(Row start, Vector<Outcome>& outcomes) {
    const Pattern& pattern = context_.plan.pattern;
    window_end_ = context_.partition.WindowEnd(start);
    branches_.clear();
    for (const auto [variable, target] : automaton_.Transitions(LazyDfa::kStart)) {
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
    if (pattern.resume != Resume::kEveryMatch && part_.Spend()) {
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
    for (const auto [variable, target] : automaton_.Transitions(last.state)) {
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

// As Negations::Allow(), but a gap may or may not be clear, so the automaton is in one of several states.
Literal PossibleEvents::PassesNegations(NodeId node) {
    if (negations_.empty()) {
        return kAlways;
    }
    partials_.MakeCurrent(node);
    const Match& match = context_.match;
    using Reading = std::pair<StateId, Literal>;
    Vector<Reading> readings = {{LazyDfa::kStart, kAlways}};
    Vector<Literal> accepted;
    for (int64_t index = 0; index <= match.size(); ++index) {
        for (const int pc : negations_) {
            std::optional<Literal> clear;
            for (size_t i = readings.size(); i-- > 0 && part_.Spend();) {
                const auto [state, condition] = readings[i];
                const StateId passed = negating_.PassNot(state, pc);
                if (passed == state || !PassingMatters(negating_, negations_, state, match, index)) {
                    continue;
                }
                if (!clear) {
                    clear = GapIsClear(node, context_.plan.nfa.code[pc].variable, index);
                }
                readings[i].second = circuit_.And(condition, Not(*clear));
                readings.emplace_back(passed, circuit_.And(condition, *clear));
            }
        }
        for (auto& [state, condition] : readings) {
            if (index < match.size()) {
                state = negating_.Step(state, match[index].variable);
            } else if (negating_[state].accepts) {
                accepted.push_back(condition);
            }
        }
        std::erase_if(readings, [](const Reading& reading) {
            return reading.first == LazyDfa::kDead || reading.second == kNever;
        });
    }
    return circuit_.Or(accepted);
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
