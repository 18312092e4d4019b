// How each random draw bears on a condition: what acer.why lists. This file estimates that from sampled
// worlds, and exact/backward_pass.h computes it.
#pragma once

#include <cstdint>
#include <span>

#include "inference/circuit/sampling.h"

namespace acer {

// The draw of a kChance counts as present if it succeeds, whether or not its operand holds. A probability is
// NaN if what it is conditioned on cannot be.
struct Bearing {
    uint32_t node;      // a kChance or a kAlternative
    double posterior;   // of the draw, given the condition and the evidence
    double if_present;  // these two are of the condition, given the evidence too
    double if_absent;
};

// The draws among the literals' ancestors, with their other alternatives.
Vector<uint32_t> DrawsAmongAncestors(const Circuit& circuit, std::span<const Literal> literals);

Vector<Bearing> SampleBearings(const Circuit& circuit, Literal condition, std::span<const uint32_t> draws,
                               uint64_t seed, const AcceptedWorlds& accepted);

}  // namespace acer
