// Finds the window that bounds written in DEFINE put on a whole match.
#pragma once

#include <optional>
#include <span>

#include "pattern/language/shape.h"

namespace acer {

// A term of `owner` that is true only if both rows exist and time(later) - time(earlier) <= span.
struct TimeBound {
    static constexpr VariableId kFirstRow = -1;

    VariableId owner = 0;
    VariableId later = 0;           // if it is the owner, each of its rows; otherwise some row of it
    VariableId earlier = 0;         // some row of it, or the match's first row
    bool earlier_is_first = false;  // it is that variable's first row
    double span = 0;
};

// The most that a match's last time can exceed its first, if the bounds limit every match.
std::optional<double> InferWindow(const Shape& shape, std::span<const TimeBound> bounds);

}  // namespace acer
