#include "inference/exact/layout.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace acer {

Layout::Layout(const Component& component, const Order& order)
    : component_(component), sources_(order.size()), extents_(component.size(), {UINT32_MAX, 0}) {
    for (uint32_t position = 0; position < sources_; ++position) {
        extents_[order[position]] = {position, position};
    }
    for (uint32_t node = 0; node < component.size(); ++node) {
        host::PollInterrupts();
        Extent extent = extents_[component.nodes[node].leader];
        for (const Literal operand : component.OperandsOf(node)) {
            extent = {std::min(extent.bottom, bottom(NodeOf(operand))), std::max(extent.top, TopOf(operand))};
        }
        ACER_ASSERT(extent.bottom <= extent.top);  // fails if the order leaves out a source
        extents_[node] = extent;
    }
}

Vector<uint32_t> Layout::Levels(DrawPlace place) const {
    const Vector<uint32_t> readers = component_.CountReaders();
    Vector<uint32_t> crowd_below(sources_);
    Vector<uint32_t> crowd_above(sources_);
    for (uint32_t node = 0; node < component_.size(); ++node) {
        if (component_.IsConditional(node) && readers[node] != 0) {
            ++crowd_below[extents_[node].bottom];
            ++crowd_above[extents_[node].top];
        }
    }
    auto goes_above = [&](uint32_t node) {
        // A draw that no gate reads is in no diagram but its own.
        if (readers[node] == 0 || place != DrawPlace::kEither) {
            return readers[node] == 0 || place == DrawPlace::kAbove;
        }
        const uint32_t below = crowd_below[extents_[node].bottom];
        return static_cast<uint32_t>(std::bit_width(below - 1)) > crowd_above[extents_[node].top];
    };
    // Each position has three tiers: the draws below its source, the source, and the draws above.
    Vector<uint32_t> tiers(component_.size(), Groups::kNone);
    for (uint32_t node = 0; node < component_.size(); ++node) {
        host::PollInterrupts();
        if (component_.IsConditional(node)) {
            tiers[node] = goes_above(node) ? 3 * extents_[node].top + 2 : 3 * extents_[node].bottom;
        } else if (component_.nodes[node].count == 0) {
            tiers[node] = 3 * extents_[node].top + 1;
        }
    }
    return Groups(tiers, 3 * sources_).Flatten();
}

Vector<uint32_t> Layout::Schedule() const {
    Vector<uint32_t> tops(component_.size());
    std::ranges::transform(extents_, tops.begin(), &Extent::top);
    return Groups(tops, sources_).Flatten();
}

int64_t Layout::Stretch() const {
    int64_t stretch = 0;
    for (uint32_t node = 0; node < component_.size(); ++node) {
        host::PollInterrupts();
        uint32_t lowest = extents_[node].top;
        for (const Literal operand : component_.OperandsOf(node)) {
            lowest = std::min(lowest, TopOf(operand));
        }
        stretch += extents_[node].top - lowest;
    }
    return stretch;
}

// Between an operand and its gate, a diagram must remember either the operand, which serves all its readers,
// or the gate's partial result, which serves all its operands. Count whichever serves more.
int64_t Layout::Width() const {
    const Vector<uint32_t> readers = component_.CountReaders();
    Vector<uint32_t> carried_to(component_.size());
    Vector<int32_t> changes(sources_);
    for (uint32_t node = 0; node < component_.size(); ++node) {
        host::PollInterrupts();
        const uint32_t top = carried_to[node] = extents_[node].top;
        uint32_t carried_from = top;
        for (const Literal operand : component_.OperandsOf(node)) {
            if (readers[NodeOf(operand)] < component_.nodes[node].count) {
                carried_from = std::min(carried_from, TopOf(operand));
            } else if (uint32_t& end = carried_to[NodeOf(operand)]; end < top) {
                ++changes[end];
                --changes[top];
                end = top;
            }
        }
        ++changes[carried_from];
        --changes[top];
    }
    std::partial_sum(changes.begin(), changes.end(), changes.begin());
    return std::ranges::max(changes) + 1;
}

}  // namespace acer
