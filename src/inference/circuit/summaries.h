// A sum of independent draws needs no gates: the chance that it passes a bound is a convolution. Summaries
// replaces such a comparison by one new draw. That is right only if nothing else depends on the old draws,
// which is known only once all rules have fired.
#pragma once

#include <cstdint>
#include <span>

#include "inference/circuit/circuit.h"

namespace acer {

class Summaries {
public:
    // Stands for draws whose chance of making a comparison true is `holds`, and of making it false `fails`.
    // Both leave out the world in which none occurs. `some` is their disjunction, or kAlways if that world
    // counts as any other.
    Literal Add(Circuit& circuit, std::span<const Literal> draws, Literal some, double holds, double fails);
    // For when a rule is run in sampled or listed worlds, which reads draws through no gate.
    void NoteDirectReading() { are_read_directly_ = true; }

    // If not, the circuit is wrong, and must be built again without summaries.
    bool AreSound(const Circuit& circuit) const;

private:
    struct Replaced {
        uint32_t draw;
        uint32_t reader;  // the one gate that may read it
    };

    const host::Heap* heap_ = host::CurrentHeap();
    Vector<Replaced> replaced_;
    bool are_read_directly_ = false;
};

}  // namespace acer
