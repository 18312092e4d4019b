// Exact probabilities under evidence. They do not underflow, however improbable the evidence is.
#pragma once

#include <optional>
#include <span>

#include "inference/circuit/circuit.h"
#include "inference/exact/exact_budget.h"

namespace acer {

// In place of a probability: the evidence does not bear on the event.
inline constexpr double kIndependent = -2;

struct Conditioned {
    bool is_impossible = false;  // the evidence; all else is then unset
    // By event: P(event | evidence), or kIndependent; or kUnsolved if its part of the network was refused.
    Vector<double> probabilities;
    std::optional<TooDense> refusal;
};

// Evidence that is an AND is taken apart, so that each event is solved with only the parts that bear on it. A
// part of the network that has a recorded node or one of `dense` is refused untried.
Conditioned InferGiven(const Circuit& circuit, std::span<const Literal> events, Literal evidence,
                       std::span<const uint32_t> dense, const ExactBudget& budget);

}  // namespace acer
