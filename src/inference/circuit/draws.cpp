#include "inference/circuit/draws.h"

#include "inference/circuit/component.h"

namespace acer {
namespace {

uint64_t BoundOf(double probability) {
    return probability >= 1 ? UINT64_MAX : static_cast<uint64_t>(probability * 0x1p64);
}

}  // namespace

Draw Draws::Of(uint32_t node) {
    const std::optional<ChoiceId> choice = circuit_.ChoiceOf(2 * node);
    if (!choice) {
        return {MixKey(seed_, circuit_.KeyOf(2 * node)), 0, BoundOf(circuit_.probability(node))};
    }
    places_.resize(circuit_.size());
    if (places_[node] == 0) {
        LayOut(*choice);
    }
    return alternatives_[places_[node] - 1];
}

void Draws::LayOut(ChoiceId choice) {
    const Outcomes outcomes(circuit_, choice);
    // Use an alternative's key, which is unique in the circuit. Two choices may have the same key.
    const uint64_t stream = MixKey(seed_, circuit_.KeyOf(2 * outcomes.alternatives[0].node));
    double sum = 0;
    for (const Outcomes::Alternative& alternative : outcomes.alternatives) {
        host::PollInterrupts();
        const uint64_t low = BoundOf(sum);
        const bool takes_the_rest = outcomes.none == 0 && &alternative == &outcomes.alternatives.back();
        sum = takes_the_rest ? 1 : sum + alternative.probability;
        alternatives_.emplace_back(stream, low, BoundOf(sum));
        places_[alternative.node] = static_cast<uint32_t>(alternatives_.size());
    }
}

}  // namespace acer
