// Splits a long sampling run among parallel workers, each of which has a copy of the circuit and counts
// other worlds. A draw depends on its world's number alone, so the sums are those of one process.
#pragma once

#include <cstdint>
#include <span>

#include "inference/circuit/circuit.h"

namespace acer {

// As CountWorlds().
Vector<int64_t> CountWorldsInParallel(const Circuit& circuit, std::span<const Literal> events, uint64_t seed,
                                      int64_t worlds);

}  // namespace acer
