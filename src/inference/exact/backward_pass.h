// Finds how every draw bears on a condition, by one pass from the root of each diagram to its leaf. Nothing
// is subtracted, so what cannot be has probability 0 exactly, and a small result is as accurate as a large
// one.
#pragma once

#include <variant>

#include "inference/circuit/bearing.h"
#include "inference/exact/exact_budget.h"

namespace acer {

struct ImpossibleEvidence {};

// Lists the draws that change the condition or the evidence in some world. If an event does, all its
// alternatives do.
std::variant<Vector<Bearing>, ImpossibleEvidence, TooDense> ExactBearings(const Circuit& circuit,
                                                                          Literal condition, Literal evidence,
                                                                          const ExactBudget& budget);

}  // namespace acer
