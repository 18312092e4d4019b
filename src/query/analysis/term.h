// Term is one AND-ed term of a variable's definition, with what the analysis has found out about it.
#pragma once

#include "query/analysis/references.h"

namespace acer {

struct Term {
    Expr* expression = nullptr;
    EvaluationContext evaluation;
    References references = {};
    VariableSet awaited = {};  // if deferred: it is checked once all of these are bound
    bool single_row = false;   // tested once, as each row is read, and not by the matcher
    bool needs_guard = false;  // might raise an error if tried before the terms written ahead of it
    bool tentative = false;    // needs a guard, yet may be checked before it: see Check::tentative
};

}  // namespace acer
