// Recognises terms that limit the time of a variable's row by the rest of the match, as B.ts <= A.ts + 600
// does. Such a limit is where a search can begin or stop, and when the gap of a last NOT closes. Times are on
// the axis of expr/time_units.h. Everything here may raise a server error.
#pragma once

#include "query/analysis/references.h"

namespace acer {

// The row's time is at most, or at least, base + amount * scale + shift.
struct TimeLimit {
    // The same limit or a wider one, with its constants moved into `shift`.
    TimeLimit Folded() const;
    // Whether it is `shift` from the time of one row of the match.
    bool IsFromMatchedRow(const Expr* time) const;

    bool is_upper;
    bool is_included;
    // The term says just this, so a limit that is less strict can only help it to hold.
    bool is_exact;
    Expr* base;
    Expr* amount = nullptr;
    double scale = 0;
    double shift = 0;  // infinite if it depends on a value that is not known yet
};

// How a limit will be computed: before the variable has a row, or with the match's next row on trial.
enum class LimitUse : uint8_t { kAhead, kAtNextRow };

// The TimeLimits that a term puts on the row of `variable` at which it is checked. `time` is over the
// source's columns.
List* TimeLimitsOf(const Expr* term, const EvaluationContext& context, VariableId variable, const Expr* time,
                   LimitUse use = LimitUse::kAhead);

}  // namespace acer
