// Each connected component is compiled into decision diagrams, which one numeric pass turns into the
// probabilities of all its events. exact_test.cpp checks them against a plain list of worlds.
#include "inference/exact/exact.h"

#include <algorithm>

#include "inference/exact/solver.h"

namespace acer {
namespace {

// MayHold() and SeemsPossible() answer true, without looking, for a literal with more ancestors than this.
constexpr size_t kMostAncestors = 4096;

// Events that are each simple may still need conflicting orders. Events that the common order leaves unsolved
// are therefore solved one by one, sharing one more budget.
std::optional<TooDense> SolveAll(const Circuit& circuit, Solver& solver, const Component& component,
                                 Vector<double>& probabilities) {
    constexpr int64_t kStepsToPrepareNode = 4;
    probabilities.assign(component.events.size(), kUnsolved);
    const std::optional<TooDense> refusal = solver.Solve(component, solver.steps(), probabilities).refusal;
    if (!refusal || component.events.size() == 1) {
        return refusal;
    }
    int64_t steps = solver.steps() + ExtraStepsFor(component);
    for (size_t i = 0; i < component.events.size(); ++i) {
        if (probabilities[i] != kUnsolved) {
            continue;
        }
        const Literal event =
            2 * component.nodes[NodeOf(component.events[i])].origin + (component.events[i] & 1);
        const Component alone = Ancestry(circuit, {&event, 1}).Whole();
        const Compiled compiled = solver.Solve(alone, steps, {&probabilities[i], 1});
        steps -= compiled.steps + kStepsToPrepareNode * alone.size();
        if (compiled.refusal || steps < 0) {
            return compiled.refusal ? compiled.refusal : refusal;
        }
    }
    return std::nullopt;
}

}  // namespace

std::variant<Vector<double>, TooDense> InferExactly(const Circuit& circuit, std::span<const Literal> events,
                                                    const ExactBudget& budget) {
    Vector<double> all(events.size());
    std::ranges::transform(events, all.begin(), [](Literal event) { return event == kAlways ? 1 : 0; });
    Ancestry ancestry(circuit, events);
    Solver solver(circuit, {budget.steps, budget.bytes - std::min(budget.bytes, ancestry.bytes())});
    Vector<double> some;
    for (Component component; ancestry.Next(component);) {
        if (const std::optional<TooDense> refusal = SolveAll(circuit, solver, component, some)) {
            return *refusal;
        }
        for (size_t i = 0; i < some.size(); ++i) {
            all[component.positions[i]] = std::min(some[i], 1.0);
        }
    }
    return all;
}

bool RestsOnAny(const Circuit& circuit, std::span<const Literal> events, std::span<const uint32_t> nodes) {
    if (nodes.empty()) {
        return false;
    }
    const Component whole = Ancestry(circuit, events).Whole();
    return std::ranges::any_of(nodes, [&](uint32_t node) {
        return std::ranges::binary_search(whole.nodes, node, {}, &Component::Node::origin);
    });
}

bool SeemsPossible(const Circuit& circuit, Literal literal) {
    if (!HasFewAncestors(circuit, literal, kMostAncestors)) {
        return true;
    }
    const Component component = Ancestry(circuit, {&literal, 1}).Whole();
    return std::ranges::count(component.nodes, Circuit::Kind::kRecorded, &Component::Node::kind) == 0 &&
           MayHold(circuit, literal);
}

bool MayHold(const Circuit& circuit, Literal literal) {
    constexpr size_t kMostNodes = 1 << 16;
    constexpr int64_t kMostSteps = 20'000;
    if (NodeOf(literal) == 0 || !HasFewAncestors(circuit, literal, kMostAncestors)) {
        return literal != kNever;
    }
    const Component component = Ancestry(circuit, {&literal, 1}).Whole();
    Variables variables;
    variables.Load(circuit, component);
    CompileBudget budget({kMostSteps, kMostSteps, 0});
    bool possible = false;
    auto note = [&](Formula&& formula, Levels) {
        possible = std::ranges::any_of(formula.terms,
                                       [](const Formula::Term& term) { return term.condition != kNever; });
    };
    const Layout layout(component, NaturalOrder(component));
    return !BuildFormulas(component, variables, layout, DrawPlace::kEither, kMostNodes, budget, note) ||
           possible;
}

}  // namespace acer
