#include "pattern/search/chain.h"

#include <bit>

#include "pattern/language/lazy_dfa.h"

namespace acer {
namespace {

bool FindSteps(const Nfa& nfa, Chain& chain) {
    LazyDfa automaton(nfa, false);
    for (StateId state = LazyDfa::kStart; !automaton.Transitions(state).empty(); ++chain.length) {
        if (automaton.Transitions(state).size() > 1 || chain.length == Chain::kMostSteps) {
            return false;
        }
        const LazyDfa::Transition step = automaton.Transitions(state)[0];
        chain.variables[chain.length] = step.variable;
        state = step.target;
        chain.ends |= automaton[state].accepts ? uint32_t{1} << chain.length : 0;
    }
    chain.shortest = std::countr_zero(chain.ends) + 1;
    return chain.ends != 0;
}

// A NOT stands only in the pattern's outermost sequence.
bool PlaceNegations(const std::vector<PatternNode>& sequence, Chain& chain) {
    chain.negated_before.fill(Chain::kNone);
    int64_t step = 0;
    bool is_step_known = chain.has_one_end();
    for (const PatternNode& node : sequence) {
        if (node.kind != PatternNode::Kind::kNegation) {
            is_step_known &= FewestRows(node, VariableSet().set()) == MostRows(node);
            step += is_step_known ? MostRows(node) : 0;
        } else if (&node == &sequence.back()) {
            chain.negated_at_end = node.variable;
        } else if (is_step_known && step > 0 && step < chain.length &&
                   chain.negated_before[step] == Chain::kNone) {
            chain.negated_before[step] = node.variable;
        } else {
            return false;
        }
    }
    return true;
}

}  // namespace

std::optional<Chain> Chain::Of(const MatchPlan& plan) {
    const Conditions& conditions = plan.conditions;
    const auto has_tentative = [](const std::vector<Check>& checks) {
        return std::ranges::any_of(checks, &Check::tentative);
    };
    if (plan.pattern.strategy == Strategy::kContiguous || plan.pattern.resume != Resume::kEveryMatch ||
        !conditions.final_checks.empty() || !conditions.closing_checks.empty() ||
        std::ranges::any_of(conditions.checks, has_tentative)) {
        return std::nullopt;
    }
    Chain chain;
    return FindSteps(plan.nfa, chain) && PlaceNegations(plan.pattern.root.children, chain)
               ? std::optional(chain)
               : std::nullopt;
}

}  // namespace acer
