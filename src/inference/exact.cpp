// Each connected component is compiled into decision diagrams, which one numeric pass turns into the
// probabilities of all its events. exact_test.cpp checks them against a plain list of worlds.
#include "inference/exact.h"

#include <algorithm>

#include "base/word_table.h"
#include "inference/compiler.h"

namespace acer {
namespace {

// The formulas of small components, by their structure. A rule grounds to the same gates for one key or
// window after another, and only the weights differ.
class FormulaCache {
public:
    explicit FormulaCache(size_t most_bytes) : most_bytes_(most_bytes) {}

    // Empty if they are not known. Then Add() and Commit() may supply them.
    std::span<const Formula> Find(const Component& component, const Variables& variables);
    void Add(Formula&& formula);
    void Commit();

private:
    static constexpr size_t kLargestComponent = 1 << 16;

    size_t most_bytes_;
    size_t bytes_ = 0;
    WordTable structures_;
    Vector<Vector<Formula>> formulas_;
    Vector<uint64_t> words_;
    std::optional<size_t> wanted_;  // the structure whose formulas are being gathered
    Vector<Formula> gathered_;
};

std::span<const Formula> FormulaCache::Find(const Component& component, const Variables& variables) {
    wanted_.reset();
    gathered_.clear();
    if (bytes_ + structures_.bytes() > most_bytes_) {
        structures_.Clear();
        formulas_.clear();
        bytes_ = 0;
    }
    if (component.size() + component.operands.size() + component.events.size() > kLargestComponent) {
        return {};
    }
    // Within that size, numbers and counts fit in 24 bits.
    words_.assign(1, component.size());
    for (uint32_t node = 0; node < component.size(); ++node) {
        const Component::Node& gate = component.nodes[node];
        words_.push_back(uint64_t{gate.leader} << 32 | gate.count << 8 | static_cast<uint8_t>(gate.kind));
        if (gate.kind == Circuit::Kind::kAlternative) {
            const Variables::Links& links = variables.links(node);
            words_.push_back(uint64_t{links.to_alternative} << 32 | links.to_variable);
        }
    }
    words_.insert(words_.end(), component.operands.begin(), component.operands.end());
    words_.insert(words_.end(), component.events.begin(), component.events.end());
    wanted_ = structures_.Intern(words_);
    formulas_.resize(structures_.size());
    return formulas_[*wanted_];
}

void FormulaCache::Add(Formula&& formula) {
    if (wanted_) {
        bytes_ += formula.bytes();
        gathered_.push_back(std::move(formula));
    }
    if (bytes_ > most_bytes_) {
        wanted_.reset();
        gathered_.clear();
    }
}

void FormulaCache::Commit() {
    if (wanted_) {
        formulas_[*wanted_] = std::move(gathered_);
    }
}

class Solver {
public:
    // A quarter of the memory is for the cache, whose vectors may hold several times what they use.
    Solver(const Circuit& circuit, const ExactBudget& budget)
        : circuit_(circuit),
          budget_{std::min(budget.steps, INT64_MAX / 4), budget.bytes - budget.bytes / 4},
          cache_(std::min(budget.bytes / 16, kMostCachedBytes)) {}

    // Sets one probability for each of the component's events.
    std::optional<TooDense> Solve(const Component& component, Vector<double>& probabilities);

private:
    static constexpr size_t kMostCachedBytes = size_t{32} << 20;
    static constexpr double kUnsolved = -1;

    Compiled SolveTogether(const Component& component, int64_t steps, std::span<double> probabilities);

    const Circuit& circuit_;
    ExactBudget budget_;
    FormulaCache cache_;
    Variables variables_;
    Vector<double> scratch_;
};

// Events that are each simple may still want orders that conflict. Those that the common order did not
// reach are then taken one by one, on one more budget between them.
std::optional<TooDense> Solver::Solve(const Component& component, Vector<double>& probabilities) {
    constexpr int64_t kStepsToPrepareNode = 4;
    probabilities.assign(component.events.size(), kUnsolved);
    const std::optional<TooDense> refusal = SolveTogether(component, budget_.steps, probabilities).refusal;
    if (!refusal || component.events.size() == 1) {
        return refusal;
    }
    int64_t steps = budget_.steps + AllowanceOf(component);
    for (size_t i = 0; i < component.events.size(); ++i) {
        if (probabilities[i] != kUnsolved) {
            continue;
        }
        const Literal event =
            2 * component.nodes[NodeOf(component.events[i])].origin + (component.events[i] & 1);
        const Component alone = Ancestry(circuit_, {&event, 1}).Whole();
        const Compiled compiled = SolveTogether(alone, steps, {&probabilities[i], 1});
        steps -= compiled.steps + kStepsToPrepareNode * alone.size();
        if (compiled.refusal || steps < 0) {
            return compiled.refusal ? compiled.refusal : refusal;
        }
    }
    return std::nullopt;
}

Compiled Solver::SolveTogether(const Component& component, int64_t steps, std::span<double> probabilities) {
    if (OverheadOf(component) > budget_.bytes) {
        return {0, TooDense{component.size(), 0}};
    }
    variables_.Load(circuit_, component);
    const std::span<const Formula> known = cache_.Find(component, variables_);
    for (const Formula& formula : known) {
        Evaluate(formula, variables_.weights(), scratch_, probabilities);
    }
    if (!known.empty()) {
        return {0, std::nullopt};
    }
    const Compiled compiled = Compile(component, variables_, {steps, budget_.bytes}, [&](Formula&& formula) {
        Evaluate(formula, variables_.weights(), scratch_, probabilities);
        cache_.Add(std::move(formula));
    });
    if (!compiled.refusal) {
        cache_.Commit();
    }
    return compiled;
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
        if (const std::optional<TooDense> refusal = solver.Solve(component, some)) {
            return *refusal;
        }
        for (size_t i = 0; i < some.size(); ++i) {
            all[component.positions[i]] = std::min(some[i], 1.0);
        }
    }
    return all;
}

std::variant<double, ImpossibleEvidence, TooDense> InferGiven(const Circuit& circuit, Literal event,
                                                              Literal evidence, const ExactBudget& budget) {
    if (evidence == kNever) {
        return ImpossibleEvidence{};
    }
    if (evidence == kAlways) {
        const auto result = InferExactly(circuit, {&event, 1}, budget);
        if (const auto* refusal = std::get_if<TooDense>(&result)) {
            return *refusal;
        }
        return std::get<Vector<double>>(result)[0];
    }
    // The events are the evidence and, unless `event` is a constant, a new gate for the two together.
    const Literal literals[] = {evidence, event};
    Component component = Ancestry(circuit, literals).Whole();
    if (component.events.size() == 2) {
        const auto first = static_cast<uint32_t>(component.operands.size());
        component.operands.insert(component.operands.end(), component.events.begin(), component.events.end());
        component.events[1] = 2 * component.size();
        component.nodes.push_back({0, first, 2, component.size(), Circuit::Kind::kAnd});
    }
    if (OverheadOf(component) > budget.bytes) {
        return TooDense{component.size(), 0};
    }
    Variables variables;
    variables.Load(circuit, component);
    Scaled probabilities[2];
    Vector<Scaled> scratch;
    const Compiled compiled = Compile(component, variables, budget, [&](Formula&& formula) {
        Evaluate<Scaled>(formula, variables.weights(), scratch, probabilities);
    });
    if (compiled.refusal) {
        return *compiled.refusal;
    }
    if (probabilities[0].is_zero()) {
        return ImpossibleEvidence{};
    }
    return event == kAlways ? 1 : std::min(probabilities[1] / probabilities[0], 1.0);
}

bool MayHold(const Circuit& circuit, Literal literal) {
    constexpr size_t kMostAncestors = 4096;
    constexpr size_t kMostNodes = 1 << 16;
    constexpr int64_t kMostSteps = 20'000;
    if (NodeOf(literal) == 0 || !HasFewAncestors(circuit, literal, kMostAncestors)) {
        return literal != kNever;
    }
    const Component component = Ancestry(circuit, {&literal, 1}).Whole();
    Variables variables;
    variables.Load(circuit, component);
    Leash leash({kMostSteps, kMostSteps, 0});
    bool possible = false;
    auto note = [&](Formula&& formula) {
        possible = std::ranges::any_of(formula.terms,
                                       [](const Formula::Term& term) { return term.condition != kNever; });
    };
    const Layout layout(component, NaturalOrder(component));
    return !BuildFormulas(component, variables, layout, DrawPlace::kEither, kMostNodes, leash, note) ||
           possible;
}

}  // namespace acer
