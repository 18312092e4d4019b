// Exact inference on events that rest on no recorded node. The work passes through these files:
//
//   component   the events' ancestors, in independent pieces
//   variables   their draws and choices as binary variables
//   orders      ways to line the variables up; layout: what follows from one
//   compiler    tries them, each on a leash; builder: one try, gate by gate, in a diagram
//   formula     the numeric pass over what was built
//   solver      all of that for one component; cheap_events: for those of its events that allow it
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <variant>

#include "inference/circuit/circuit.h"
#include "inference/exact/exact_budget.h"

namespace acer {

// The probability of each event: exactly 0 only if it is impossible, or too small for a double.
std::variant<Vector<double>, TooDense> InferExactly(const Circuit& circuit, std::span<const Literal> events,
                                                    const ExactBudget& budget);

inline constexpr double kUnsolved = -1;

// Sets the probability of each event whose own ancestors are within the budget, whatever the other events
// are, and leaves the rest kUnsolved. It tries none that rests on a recorded node or on one of `dense`.
void InferWhereCheap(const Circuit& circuit, std::span<const Literal> events, std::span<const uint32_t> dense,
                     const ExactBudget& budget, std::span<double> probabilities);

// Whether one of the nodes is among the events' ancestors.
bool RestsOnAny(const Circuit& circuit, std::span<const Literal> events, std::span<const uint32_t> nodes);

struct ImpossibleEvidence {};

// Right however improbable the evidence is.
std::variant<double, ImpossibleEvidence, TooDense> InferGiven(const Circuit& circuit, Literal event,
                                                              Literal evidence, const ExactBudget& budget);

// False only if no world holds the literal; true where that would take long to settle. It costs by the
// literal's ancestors, not by the circuit. A recorded node is taken to be possible either way.
bool MayHold(const Circuit& circuit, Literal literal);
// The same, but false for what it finds to rest on a recorded node, of which it cannot tell.
bool SeemsPossible(const Circuit& circuit, Literal literal);

}  // namespace acer
