// Finds how long a match that ends in NOT has to wait: until the end of its window, or until a bound that
// the negated variable's own condition sets, as B.ts <= A.ts + INTERVAL '1 hour' does.
#pragma once

#include "watch/locality/wait.h"

namespace acer {

// Null unless level.query is a pattern that can end in NOT. Throws server errors.
Wait* FindOpenGaps(const Wait& level);

}  // namespace acer
