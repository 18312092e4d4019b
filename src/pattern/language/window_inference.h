// Infers a window for the whole match from time bounds in DEFINE, such as B.ts - A.ts <= 10.
#pragma once

#include <optional>
#include <span>

#include "pattern/language/shape.h"

namespace acer {

// A term of `owner` that is true only if both rows exist and time(later) - time(earlier) <= span.
struct TimeBound {
    static constexpr VariableId kFirstRow = -1;

    VariableId owner = 0;
    VariableId later = 0;           // each row of this variable if it is `owner`; otherwise some row
    VariableId earlier = 0;         // some row of this variable, or kFirstRow of the match
    bool earlier_is_first = false;  // the row of `earlier` is that variable's first
    double span = 0;
};

// The most that a match's last time can exceed its first, if the bounds limit every match.
std::optional<double> InferWindow(const Shape& shape, std::span<const TimeBound> bounds);

}  // namespace acer
