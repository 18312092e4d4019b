// Exact probabilities of events that have no kRecorded ancestor. The work passes through these modules:
//
//   component   the events' ancestors, in independent pieces
//   variables   their draws and choices as binary variables
//   orders      ways to line the variables up; layout: what follows from one
//   compiler    tries the orders, each with a CompileBudget; builder: one try, gate by gate, in a diagram
//   formula     the numeric pass over what was built
//   solver      all of that for one component; cheap_events: for those of its events that allow it
//
// evidence.h and backward_pass.h compile in the same way.
#pragma once

#include <cstdint>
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

// False only if the literal holds in no world; true also if that would take long to decide. The cost follows
// the literal's ancestors, not the circuit's size. A recorded node is taken to be possible either way.
bool MayHold(const Circuit& circuit, Literal literal);
// Like MayHold(), but false if the literal is found to have a recorded ancestor, whose logic is unknown.
bool SeemsPossible(const Circuit& circuit, Literal literal);

}  // namespace acer
