// A batch of packed rows with its matches, and how an Expression's inputs are found in those.
#pragma once

#include "pattern/batch/batch_matcher.h"
#include "query/exec/expression.h"

namespace acer {

struct PackedBatch {
    const PackedFormat& format;
    const uint64_t* words = nullptr;
    RowBatch rows = {};
    MatchBatch matches = {};
};

// The steps, among these variables', whose rows belong to the set.
inline std::vector<int> StepsIn(SetId set, std::span<const VariableId> variables,
                                const Conditions& conditions) {
    std::vector<int> steps;
    for (int step = 0; step < std::ssize(variables); ++step) {
        if (set == kAllRows || conditions.sets[set][variables[step]]) {
            steps.push_back(step);
        }
    }
    return steps;
}

// Where each step has one row: the step of the row that FIRST or LAST names, if there is one.
inline std::optional<int> StepOf(const Expression::RowAddress& address, std::span<const VariableId> variables,
                                 const Conditions& conditions) {
    const std::vector<int> steps = StepsIn(address.set, variables, conditions);
    if (address.skip >= std::ssize(steps)) {
        return std::nullopt;
    }
    return steps[address.anchor == RowReference::Anchor::kFirst ? address.skip
                                                                : steps.size() - 1 - address.skip];
}

}  // namespace acer
