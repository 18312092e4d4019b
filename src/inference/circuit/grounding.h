// Grounding holds the circuit that rules are being grounded into, and the budget for that work. A sum or a
// pattern over uncertain rows may have too many outcomes to list, so each group or partition of a rule (a
// "part") spends steps through a GroundingPart, and is given up when its allowance runs out.
#pragma once

#include <cstdint>
#include <utility>

#include "inference/circuit/circuit.h"
#include "inference/circuit/sampling.h"
#include "inference/circuit/summaries.h"

namespace acer {

class Grounding {
public:
    static constexpr int64_t kUnlimited = INT64_MAX / 4;
    // About what it costs to sample a few rows in place of grounding them.
    static constexpr int64_t kNegligibleSteps = 20'000;

    struct Terms {
        int64_t steps = 0;                    // for the whole rule
        int64_t steps_per_part = kUnlimited;  // if unlimited, a part that fails abandons the rule
        int64_t steps_per_row = 0;            // on top of both
        size_t most_states = SIZE_MAX;        // a part whose chain has more states at once is given up
        size_t most_bytes = 0;                // of the circuit
        bool may_be_exact = false;
        Summaries* summaries = nullptr;  // if sums may be summarised
        WorldSieve* sieve = nullptr;     // if the rule need be right only in the sampled worlds
    };

    // Why a rule was abandoned.
    enum class Failure : uint8_t { kNone, kSteps, kMemory, kOutcomes, kSpellings };

    void BeginRule(const Terms& terms) {
        terms_ = terms;
        left_ = terms.steps;
        spent_ = 0;
        failure_ = Failure::kNone;
    }

    void Abandon(Failure why) { failure_ = abandoned() ? failure_ : why; }
    bool abandoned() const { return failure_ != Failure::kNone; }
    Summaries* summaries() const { return terms_.summaries; }
    Failure failure() const { return failure_; }

    // The sort key that orders literals in a chain of states; alternatives of one event have the same
    // `first`. For exact inference the order is by node number: nodes made together tend to share ancestors,
    // so this keeps the network narrow. For sampling it is by key, so that the result does not depend on the
    // plan.
    std::pair<uint64_t, uint64_t> PlaceInChain(Literal literal) const {
        if (!terms_.may_be_exact) {
            return PlaceByKey(literal);
        }
        const std::optional<ChoiceId> choice = circuit.ChoiceOf(literal);
        return {choice ? 2 * circuit.choice(*choice).last : literal, literal};
    }
    std::pair<uint64_t, uint64_t> PlaceByKey(Literal literal) const {
        if (NodeOf(literal) == 0) {
            return {literal, literal};
        }
        const std::optional<ChoiceId> choice = circuit.ChoiceOf(literal);
        return {choice ? circuit.choice(*choice).key : circuit.KeyOf(literal), circuit.KeyOf(literal)};
    }
    // Returns the literal, or kNever if there is a sieve and the literal holds in none of the sampled worlds.
    Literal Sift(Literal literal) const {
        return terms_.sieve == nullptr || terms_.sieve->Occurs(literal) ? literal : kNever;
    }

    Circuit circuit;
    Vector<uint32_t> dense;      // gates known to be too costly for exact inference
    bool has_chains = false;     // of sums, which only exact inference needs
    bool has_spellings = false;  // equal values that look different were told apart by world

private:
    friend class GroundingPart;

    bool has_parts() const { return terms_.steps_per_part != kUnlimited; }
    void Spend(int64_t steps);

    Terms terms_;
    int64_t spent_ = 0;
    int64_t left_ = 0;
    Failure failure_ = Failure::kNone;
};

// The allowance of one group or partition. Once it is given up, some of the part's rows are missing.
class GroundingPart {
public:
    explicit GroundingPart(Grounding& grounding) : grounding_(grounding) { Restart(); }

    // For the next partition.
    void Restart();
    Grounding& grounding() const { return grounding_; }

    void AddRows(int64_t rows = 1);
    // False once the part is given up, or the rule abandoned.
    bool Spend(int64_t steps = 1);
    void NoteWidth(size_t states);
    void GiveUp();
    bool given_up() const { return given_up_; }
    // Removes the gates made since Restart(). No other kind of node may have been added since.
    void DiscardGates();

    // What may be spent on gates that only exact inference would need.
    int64_t StepsForExactness() const;

private:
    Grounding& grounding_;
    uint32_t first_node_ = 0;
    int64_t spent_ = 0;
    int64_t left_ = 0;
    int64_t earned_ = 0;  // by its rows
    bool given_up_ = false;
};

}  // namespace acer
