#include "inference/exact/solver.h"

#include <algorithm>

namespace acer {
namespace {

constexpr size_t kMostCachedBytes = size_t{32} << 20;

}  // namespace

std::span<const Formula> FormulaCache::Find(const Component& component, const Variables& variables) {
    wanted_.reset();
    gathered_.clear();
    if (bytes_ + structures_.bytes() > most_bytes_) {
        structures_.Clear();
        known_.clear();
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
    known_.resize(structures_.size());
    return known_[*wanted_].formulas;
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
        known_[*wanted_].formulas = std::move(gathered_);
    }
}

std::optional<TooDense> FormulaCache::RefusalWithin(int64_t steps) const {
    return wanted_ && known_[*wanted_].too_few_steps >= steps ? std::optional(known_[*wanted_].size)
                                                              : std::nullopt;
}

void FormulaCache::Refuse(int64_t steps, const TooDense& size) {
    if (wanted_) {
        known_[*wanted_] = {{}, steps, size};
    }
}

// A quarter of the memory is for the cache, whose vectors may hold several times what they use.
Solver::Solver(const Circuit& circuit, const ExactBudget& budget)
    : circuit_(circuit),
      budget_{std::min(budget.steps, INT64_MAX / 4), budget.bytes - budget.bytes / 4, budget.sampling_cost},
      cache_(std::min(budget.bytes / 16, kMostCachedBytes)) {}

Compiled Solver::Solve(const Component& component, int64_t steps, std::span<double> probabilities) {
    ACER_ASSERT(probabilities.size() == component.events.size());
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
    if (const std::optional<TooDense> refusal = cache_.RefusalWithin(steps)) {
        return {0, refusal};
    }
    const Compiled compiled = Compile(component, variables_, {steps, budget_.bytes, budget_.sampling_cost},
                                      [&](Formula&& formula, Levels) {
                                          Evaluate(formula, variables_.weights(), scratch_, probabilities);
                                          cache_.Add(std::move(formula));
                                      });
    if (compiled.refusal) {
        cache_.Refuse(steps, *compiled.refusal);
    } else {
        cache_.Commit();
    }
    return compiled;
}

}  // namespace acer
