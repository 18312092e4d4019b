// Recognises terms of DEFINE that bound the time between two rows, such as B.ts - A.ts <= 1800.
#pragma once

#include <vector>

#include "pattern/language/window_inference.h"
#include "query/analysis/references.h"

namespace acer {

struct FoundBound {
    Expr* time = nullptr;  // over the source's columns
    TimeBound bound;
    // The term is sure to hold if the later row follows the earlier by at most this much. Negative if
    // unknown.
    double implied_within = -1;
};

struct FoundBounds {
    std::vector<FoundBound> bounds;
    bool whole = false;  // the term is equivalent to its one bound
};

// With `descending`, rows that come later have earlier times. Must run outside pg::Call().
FoundBounds FindTimeBounds(Expr* term, const EvaluationContext& context, bool descending);

}  // namespace acer
