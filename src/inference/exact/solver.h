// Solver computes the exact probabilities of a component's events. One Solver serves many components, so that
// those of equal structure are compiled only once.
#pragma once

#include <optional>
#include <span>

#include "base/word_table.h"
#include "inference/exact/compiler.h"

namespace acer {

// The formulas of small components, by their structure. A rule grounds to the same gates for one key or
// window after another, and only the weights differ.
class FormulaCache {
public:
    explicit FormulaCache(size_t most_bytes) : most_bytes_(most_bytes) {}

    // The formulas cached for this structure. If there are none, Add() and Commit() may supply them.
    std::span<const Formula> Find(const Component& component, const Variables& variables);
    void Add(Formula&& formula);
    void Commit();
    // The cached refusal, if the structure of the last Find() has failed to compile in `steps` or more.
    std::optional<TooDense> RefusalWithin(int64_t steps) const;
    void Refuse(int64_t steps, const TooDense& size);

private:
    static constexpr size_t kLargestComponent = 1 << 16;

    struct Known {
        Vector<Formula> formulas;
        int64_t too_few_steps = -1;
        TooDense size{};
    };

    size_t most_bytes_;
    size_t bytes_ = 0;
    WordTable structures_;
    Vector<Known> known_;  // by structure
    Vector<uint64_t> words_;
    std::optional<size_t> wanted_;  // the structure whose formulas are being gathered
    Vector<Formula> gathered_;
};

class Solver {
public:
    Solver(const Circuit& circuit, const ExactBudget& budget);

    int64_t steps() const { return budget_.steps; }
    // Sets a probability for each of the component's events, under one order of its variables. After a
    // refusal, only the events that were finished in time have been set.
    Compiled Solve(const Component& component, int64_t steps, std::span<double> probabilities);

private:
    const Circuit& circuit_;
    ExactBudget budget_;
    FormulaCache cache_;
    Variables variables_;
    Vector<double> scratch_;
};

}  // namespace acer
