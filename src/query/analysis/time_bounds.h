// Recognises terms of DEFINE that bound the time between two rows, such as B.ts - A.ts <= 1800.
#pragma once

#include <vector>

#include "pattern/language/window_inference.h"
#include "query/analysis/references.h"

namespace acer {

struct FoundBound {
    Expr* time = nullptr;  // over the source's columns
    TimeBound bound;
    // Any two rows that lie no further apart than this, `later` no earlier than the other, meet it.
    double surely = -1;
};

struct FoundBounds {
    std::vector<FoundBound> bounds;
    bool whole = false;  // the term says nothing else
};

// With `descending`, rows that come later have earlier times. Must run outside pg::Call().
FoundBounds FindTimeBounds(Expr* term, const EvaluationContext& evaluation, bool descending);

}  // namespace acer
