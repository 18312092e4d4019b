// A circuit in the making. A sum or a pattern over uncertain rows may have more outcomes than can be
// listed; whoever lists them keeps to the rule's allowance, and abandons the rule when that is spent.
#pragma once

#include <cstdint>
#include <utility>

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
        spent_ = 0;
        abandoned_ = false;
    }

    void AddRows(int64_t rows = 1) { left_ += rows * terms_.steps_per_row; }
    // False once the rule is abandoned.
    bool Spend(int64_t steps = 1) {
        host::PollInterrupts();
        left_ -= steps;
        spent_ += steps;
        abandoned_ |= left_ < 0 || out_of_memory() || WorldsAreCheaper();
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
    // Where a literal belongs in a chain; the alternatives of an event have the same first part. Nodes that
    // were made together are likely to rest on the same events, so their age keeps a network narrow. For
    // sampling it matters more that the order does not depend on the plan.
    std::pair<uint64_t, uint64_t> PlaceInChain(Literal literal) const {
        const std::optional<ChoiceId> choice = circuit.ChoiceOf(literal);
        if (terms_.may_be_exact || NodeOf(literal) == 0) {
            return {choice ? 2 * circuit.choice(*choice).last : literal, literal};
        }
        return {choice ? circuit.choice(*choice).key : circuit.KeyOf(literal), circuit.KeyOf(literal)};
    }
    // The literal, or kNever if no world that matters holds it.
    Literal Sift(Literal literal) const {
        return terms_.sieve == nullptr || terms_.sieve->Occurs(literal) ? literal : kNever;
    }

    Circuit circuit;
    bool suits_only_sampling = false;  // it is right, but has gates that exact inference would find dense

private:
    static constexpr int64_t kFewestSteps = 100;

    static constexpr int64_t kStepsPerWorld = 30;
    static constexpr int64_t kNegligibleSteps = 20'000;

    // A join can make many rows of few events, and a chain takes those rows to be unrelated.
    bool WorldsAreCheaper() const {
        return circuit.draws() < 32 && spent_ > kNegligibleSteps + (kStepsPerWorld << circuit.draws());
    }

    Terms terms_;
    int64_t spent_ = 0;
    int64_t left_ = 0;
    bool abandoned_ = false;
};

}  // namespace acer
