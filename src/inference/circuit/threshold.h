// AtLeast() builds the gates for "the weights of the true literals add up to at least `bound`".
#pragma once

#include <span>

#include "inference/circuit/grounding.h"

namespace acer {

// Sums of up to 2^30 weights of at most kHeaviest each do not overflow.
__extension__ using Weight = __int128;
inline constexpr Weight kHeaviest = Weight{1} << 95;

// Packed, since Vectors align to 8 bytes only.
struct [[gnu::packed]] Weighted {
    Literal literal;
    Weight weight;
};

// Builds a chain of partial sums, which suits exact inference, if `part` can afford that; else a binary
// adder, which is small whatever the weights. The result has the same key either way.
Literal AtLeast(GroundingPart& part, std::span<const Weighted> terms, Weight bound);

}  // namespace acer
