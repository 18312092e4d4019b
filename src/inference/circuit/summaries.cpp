#include "inference/circuit/summaries.h"

#include <algorithm>

namespace acer {

// The less likely outcome gets the draw, so that a tiny probability keeps its digits.
Literal Summaries::Add(Circuit& circuit, std::span<const Literal> draws, Literal some, double holds,
                       double fails) {
    const host::HeapScope scope(heap_);
    uint64_t key = 0;
    for (const Literal draw : draws) {
        replaced_.push_back({NodeOf(draw), NodeOf(some)});
        key += circuit.KeyOf(draw);
    }
    const Literal rarer = circuit.AddChance(some, std::min(holds, fails) / (holds + fails), key);
    return holds <= fails ? rarer : circuit.And(some, Not(rarer));
}

bool Summaries::AreSound(const Circuit& circuit) const {
    if (replaced_.empty() || are_read_directly_) {
        return replaced_.empty();
    }
    constexpr uint32_t kAnyGate = UINT32_MAX;
    Vector<uint32_t> readers(circuit.size(), kAnyGate);
    for (const Replaced& replaced : replaced_) {
        if (readers[replaced.draw] != kAnyGate) {
            return false;
        }
        readers[replaced.draw] = replaced.reader;
    }
    for (uint32_t node = 1; node < circuit.size(); ++node) {
        host::PollInterrupts();
        if (std::ranges::any_of(circuit.operands(node), [&](Literal operand) {
                return readers[NodeOf(operand)] != kAnyGate && readers[NodeOf(operand)] != node;
            })) {
            return false;
        }
    }
    return true;
}

}  // namespace acer
