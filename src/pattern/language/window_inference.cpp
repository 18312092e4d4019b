// For each pair of variables that can begin and end a match, finds the shortest chain of bounds that leads
// from the last row back to the first. The longest of those chains is the window.
#include "pattern/language/window_inference.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/host.h"

namespace acer {
namespace {

double ShortestChain(const Shape& shape, std::span<const TimeBound> bounds, VariableId first,
                     VariableId last) {
    if (first == last && !shape.repeating[first]) {
        return 0;
    }
    // reach[v]: the most that the last row's time can exceed that of some row of v.
    std::vector<double> reach(shape.ends.size(), INFINITY);
    reach[last] = 0;
    double shortest = INFINITY;
    for (bool changed = true; changed;) {
        host::PollInterrupts();
        changed = false;
        for (const TimeBound& bound : bounds) {
            const bool checked = shape.required[bound.owner] || bound.owner == first || bound.owner == last;
            if (bound.later != bound.owner && (!checked || shape.repeating[bound.later])) {
                continue;
            }
            const double span = reach[bound.later] + std::max(0.0, bound.span);
            if (bound.earlier == TimeBound::kFirstRow ||
                (bound.earlier == first && (bound.earlier_is_first || !shape.repeating[first]))) {
                shortest = std::min(shortest, span);
            } else if (span < reach[bound.earlier]) {
                reach[bound.earlier] = span;
                changed = true;
            }
        }
    }
    return shortest;
}

}  // namespace

std::optional<double> InferWindow(const Shape& shape, std::span<const TimeBound> bounds) {
    if (bounds.empty()) {
        return std::nullopt;
    }
    double window = 0;
    const int count = static_cast<int>(shape.ends.size());
    for (VariableId first = 0; first < count; ++first) {
        for (VariableId last = 0; last < count && std::isfinite(window); ++last) {
            if (shape.ends[first][last]) {
                window = std::max(window, ShortestChain(shape, bounds, first, last));
            }
        }
    }
    return std::isfinite(window) ? std::optional(window) : std::nullopt;
}

}  // namespace acer
