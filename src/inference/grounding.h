// A circuit in the making. A sum or a pattern over uncertain rows may have more outcomes than can be
// listed; whoever lists them keeps to the rule's allowance, and abandons the rule when that is spent.
#pragma once

#include <cstdint>

#include "inference/circuit.h"
#include "inference/sampling.h"

namespace acer {

class Grounding {
public:
    struct Terms {
        int64_t steps = 0;
        int64_t steps_per_row = 0;  // on top of those
        size_t most_bytes = 0;      // of the circuit
        bool may_be_exact = false;
        WorldSieve* sieve = nullptr;  // if the rule need be right only in the sampled worlds
    };

    void BeginRule(const Terms& terms) {
        terms_ = terms;
        left_ = terms.steps;
        abandoned_ = false;
    }

    void AddRows(int64_t rows = 1) { left_ += rows * terms_.steps_per_row; }
    // False once the rule is abandoned.
    bool Spend(int64_t steps = 1) {
        host::PollInterrupts();
        left_ -= steps;
        abandoned_ |= left_ < 0 || out_of_memory();
        return !abandoned_;
    }
    // A chain that has this many states at once will not end well.
    void NoteWidth(size_t states) {
        abandoned_ |= static_cast<int64_t>(states) > terms_.steps / kFewestSteps;
    }
    void Abandon() { abandoned_ = true; }
    bool abandoned() const { return abandoned_; }
    bool out_of_memory() const { return circuit.bytes() > terms_.most_bytes; }

    // What may be spent on gates that only exact inference would need.
    int64_t StepsForExactness() const { return terms_.may_be_exact && !suits_only_sampling ? left_ : 0; }
    // The literal, or kNever if no world that matters holds it.
    Literal Sift(Literal literal) const {
        return terms_.sieve == nullptr || terms_.sieve->Occurs(literal) ? literal : kNever;
    }

    Circuit circuit;
    bool suits_only_sampling = false;  // it is right, but has gates that exact inference would find dense

private:
    static constexpr int64_t kFewestSteps = 100;

    Terms terms_;
    int64_t left_ = 0;
    bool abandoned_ = false;
};

}  // namespace acer
