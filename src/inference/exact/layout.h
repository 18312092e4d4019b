// Layout derives from an Order each variable's level in the diagram, the sequence in which to build the
// gates, and two measures of how good the order is.
#pragma once

#include <cstdint>

#include "inference/exact/orders.h"

namespace acer {

// Where the draw of a kChance goes, beside the sources of its operand.
enum class DrawPlace : uint8_t {
    // Read last, only where it matters. But the operand's whole diagram is copied, and until the draw is
    // read a diagram must remember which operands held.
    kBelow,
    // One new node. But k draws above the same source are 2^k cases, even if their operands exclude each
    // other.
    kAbove,
    kEither,  // whichever is less crowded, draw by draw
};

class Layout {
public:
    Layout(const Component& component, const Order& order);

    // The position in the order of the lowest source that a node rests on.
    uint32_t bottom(uint32_t node) const { return extents_[node].bottom; }
    // The nodes that have a variable, from level 1 up.
    Vector<uint32_t> Levels(DrawPlace place) const;
    // All nodes, each after its operands and as low in the order as it can be, so that few wait for a reader.
    Vector<uint32_t> Schedule() const;

    // How far apart the operands of a gate lie, summed over the gates.
    int64_t Stretch() const;
    // The most nodes whose values must be carried past one point of the order. A diagram is seldom wider
    // than 2 to this power, and may be far narrower.
    int64_t Width() const;

private:
    struct Extent {
        uint32_t bottom;
        uint32_t top;
    };

    uint32_t TopOf(Literal literal) const { return extents_[NodeOf(literal)].top; }

    const Component& component_;
    uint32_t sources_;
    Vector<Extent> extents_;
};

}  // namespace acer
