// A circuit in the making. A sum or a pattern over uncertain rows may have more outcomes than can be
// listed; whoever lists them keeps to an allowance, and abandons the rule to be run world by world.
#pragma once

#include <cstdint>

#include "inference/circuit.h"

namespace acer {

struct Grounding {
    Circuit circuit;
    int64_t steps = 0;      // that one group or partition may take, besides those for its rows
    size_t most_bytes = 0;  // of the circuit
    bool abandoned = false;
};

// For one group or partition, so that whether it suffices does not depend on the plan.
class Allowance {
public:
    explicit Allowance(Grounding& grounding) : grounding_(&grounding), left_(grounding.steps) {}

    void AddRow() { left_ += kStepsPerRow; }

    // False once the rule is abandoned.
    bool Spend(int64_t steps = 1) {
        host::PollInterrupts();
        left_ -= steps;
        grounding_->abandoned |= left_ < 0 || grounding_->circuit.bytes() > grounding_->most_bytes;
        return !grounding_->abandoned;
    }

    // A chain that has this many states at once will not end well.
    void NoteWidth(size_t states) {
        grounding_->abandoned |= static_cast<int64_t>(states) > grounding_->steps / kFewestSteps;
    }

private:
    static constexpr int64_t kFewestSteps = 100;
    // About what it costs to read the row in each sampled world instead.
    static constexpr int64_t kStepsPerRow = 300;

    Grounding* grounding_;
    int64_t left_;
};

}  // namespace acer
