#include "pattern/search/chain.h"

#include <bit>

#include "pattern/language/lazy_dfa.h"

namespace acer {
namespace {

// The one NOT on which a move from the state depends, or Chain::kNone if it depends on none. Nothing if it
// depends on several. `outcome` gives the move's result from a state that waits at no NOT.
template <typename Outcome>
std::optional<VariableId> SoleGuard(LazyDfa& automaton, StateId state, Outcome outcome) {
    const auto with_clear = [&](const VariableSet& clear) {
        const StateId passed = automaton.Pass(state, clear);
        return passed == LazyDfa::kDead ? LazyDfa::kDead : outcome(passed);
    };
    const StateId unhindered = with_clear(~VariableSet());
    if (with_clear({}) == unhindered) {
        return Chain::kNone;
    }
    for (const VariableId variable : Members(automaton[state].waits)) {
        const VariableSet alone = VariableSet().set(variable);
        if (with_clear(alone) == unhindered && with_clear(~alone) == LazyDfa::kDead) {
            return variable;
        }
    }
    return std::nullopt;
}

bool FindSteps(const Nfa& nfa, Chain& chain) {
    LazyDfa automaton(nfa, LazyDfa::AtEveryNot(nfa));
    chain.negated_before.fill(Chain::kNone);
    chain.negated_at_end.fill(Chain::kNone);
    for (StateId state = LazyDfa::kStart; !automaton.Transitions(state).empty(); ++chain.length) {
        if (automaton.Transitions(state).size() > 1 || chain.length == Chain::kMostSteps) {
            return false;
        }
        const LazyDfa::Transition step = automaton.Transitions(state)[0];
        const std::optional<VariableId> before = SoleGuard(
            automaton, state, [&](StateId passed) { return automaton.Step(passed, step.variable); });
        state = step.target;
        const std::optional<VariableId> at_end = SoleGuard(automaton, state, [&](StateId passed) {
            return automaton[passed].accepts ? LazyDfa::kStart : LazyDfa::kDead;
        });
        if (!before || !at_end) {
            return false;
        }
        chain.variables[chain.length] = step.variable;
        chain.negated_before[chain.length] = *before;
        chain.negated_at_end[chain.length] = *at_end;
        chain.ends |= automaton[state].accepts ? uint32_t{1} << chain.length : 0;
    }
    chain.shortest = std::countr_zero(chain.ends) + 1;
    return chain.ends != 0;
}

}  // namespace

std::optional<Chain> Chain::Of(const MatchPlan& plan) {
    const Conditions& conditions = plan.conditions;
    const auto has_tentative = [](const std::vector<Check>& checks) {
        return std::ranges::any_of(checks, &Check::tentative);
    };
    if (plan.pattern.strategy == Strategy::kContiguous || plan.pattern.resume != Resume::kEveryMatch ||
        plan.shape.leading_nots.any() || !conditions.final_checks.empty() ||
        !conditions.closing_checks.empty() || std::ranges::any_of(conditions.checks, has_tentative)) {
        return std::nullopt;
    }
    Chain chain;
    return FindSteps(plan.nfa, chain) ? std::optional(chain) : std::nullopt;
}

}  // namespace acer
