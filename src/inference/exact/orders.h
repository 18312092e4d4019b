// Heuristics for the variable order of a decision diagram, which try to keep the inputs of each gate close
// together. The order decides whether the diagrams are linear or exponential, and no one heuristic always
// wins.
#pragma once

#include <cstdint>

#include "inference/circuit/component.h"

namespace acer {

// The sources, from the bottom of the diagram up: the nodes without operands, each choice by its leader.
using Order = Vector<uint32_t>;

// Depth first from the events. A gate's deepest operand comes first, so that in a chain of states each
// input lies above the earlier ones and adds only a few nodes. Events, and the operands of wide gates,
// are taken as they were created: mostly in order of time.
Order NaturalOrder(const Component& component);

// Orders that follow from the graph, whatever its numbering. Each may as well be read backwards.
Vector<Order> StructuralOrders(const Component& component);

}  // namespace acer
