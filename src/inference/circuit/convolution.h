// Compares a weighted sum of independent draws with a bound, by the distribution of that sum.
#pragma once

#include <optional>
#include <span>

#include "inference/circuit/threshold.h"

namespace acer {

// Which outcomes of the comparison count as true.
struct Accepted {
    bool less;
    bool equal;
    bool greater;
};

// The lineage of "the sum is accepted", as one of the grounding's summaries. None if it makes no summaries,
// if the terms are few or not all plain draws, or if the sum has too many values.
std::optional<Literal> CompareByConvolution(GroundingPart& part, std::span<const Weighted> terms,
                                            Weight bound, Accepted accepted);

}  // namespace acer
