#include "inference/circuit/grounding.h"

#include <algorithm>

namespace acer {
namespace {

constexpr int64_t kStepsPerWorld = 30;
// Discarded gates cost no memory, only time, so the rule is charged one step for this many of theirs.
constexpr int64_t kDiscardedStepsPerStep = 8;

}  // namespace

void Grounding::Spend(int64_t steps) {
    left_ -= steps;
    spent_ += steps;
    // A join can make many rows from few draws. A chain treats those rows as unrelated, so running the rule
    // once in each of the 2^draws worlds may be cheaper.
    const bool worlds_are_cheaper = !has_parts() && circuit.draws() < 32 &&
                                    spent_ > kNegligibleSteps + (kStepsPerWorld << circuit.draws());
    if (circuit.bytes() > terms_.most_bytes) {
        Abandon(Failure::kMemory);
    } else if (left_ < 0 || worlds_are_cheaper) {
        Abandon(has_parts() ? Failure::kSteps : Failure::kOutcomes);
    }
}

void GroundingPart::Restart() {
    first_node_ = grounding_.circuit.size();
    spent_ = earned_ = 0;
    left_ = grounding_.terms_.steps_per_part;
    given_up_ = false;
}

void GroundingPart::AddRows(int64_t rows) {
    const int64_t steps = given_up_ ? 0 : rows * grounding_.terms_.steps_per_row;
    left_ += steps;
    earned_ += steps;
    grounding_.left_ += steps;
}

bool GroundingPart::Spend(int64_t steps) {
    host::PollInterrupts();
    if (given_up_) {
        return false;
    }
    left_ -= steps;
    spent_ += steps;
    grounding_.Spend(steps);
    if (left_ < 0) {
        GiveUp();
    }
    return !given_up_ && !grounding_.abandoned();
}

void GroundingPart::NoteWidth(size_t states) {
    if (states > grounding_.terms_.most_states) {
        GiveUp();
    }
}

void GroundingPart::GiveUp() {
    given_up_ = true;
    // The part will produce no rows, so take back the steps that its input rows earned for the rule.
    grounding_.left_ -= std::exchange(earned_, 0);
    if (!grounding_.has_parts()) {
        grounding_.Abandon(Grounding::Failure::kOutcomes);
    }
}

void GroundingPart::DiscardGates() {
    // A sieve caches values by node number, so numbers must not be reused while there is one.
    if (grounding_.terms_.sieve == nullptr) {
        grounding_.circuit.DiscardGatesFrom(first_node_);
        grounding_.left_ +=
            spent_ - std::max<int64_t>(0, spent_ - Grounding::kNegligibleSteps) / kDiscardedStepsPerStep;
    }
}

int64_t GroundingPart::StepsForExactness() const {
    return !grounding_.terms_.may_be_exact ? 0 : grounding_.has_parts() ? left_ : grounding_.left_;
}

}  // namespace acer
