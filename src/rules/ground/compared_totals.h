// _compared() gives the lineages of an AggregateComparison's truth values for one group.
#pragma once

#include <cstdint>

namespace acer {

// Its first argument. The weights and the bound are numerics, or for a sum of floats, double precision.
enum class Total : uint8_t { kCount, kSum, kAverage, kSumOfFloat4, kSumOfFloat8 };

}  // namespace acer
