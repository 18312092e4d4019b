// Compiling yields Formulas: some events' probabilities as sums and products of the variables' weights.
//
// Each node carries the probabilities of both its function and the negation, so nothing is ever
// subtracted, and a small result is as accurate as a large one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "inference/exact/diagram.h"
#include "inference/exact/scaled.h"
#include "inference/exact/variables.h"

namespace acer {

struct Formula {
    static constexpr uint32_t kNoFactor = UINT32_MAX;

    // An event's probability is the sum of its terms, which stand together.
    struct Term {
        uint32_t event;  // its place in the component's list
        Edge condition;
        uint32_t factor;  // a variable that must be true as well
    };

    size_t bytes() const {
        return sizeof(Formula) + nodes.size() * sizeof(Decision) + terms.size() * sizeof(Term);
    }

    Vector<Decision> nodes;  // the leaf, then each after its children
    Vector<Term> terms;
};

// Sets the probabilities of the formula's events, and leaves the others. Number is double or Scaled.
// Leaves the probability of each edge in `scratch`.
template <typename Number>
void Evaluate(const Formula& formula, std::span<const VariableWeight> weights, Vector<Number>& scratch,
              std::span<Number> probabilities);

}  // namespace acer
