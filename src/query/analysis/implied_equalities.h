// Finds the equalities that follow from those of DEFINE, as B.u = A.u does from C.u = A.u AND C.u = B.u. Under SKIP
// TILL ANY MATCH they change no match, and let a search find B by hash, long before it comes to C.
#pragma once

#include <vector>

#include "query/analysis/analysis.h"

namespace acer {

struct ImpliedEquality {
    Expr* term;
    VariableId earlier;
    VariableId later;  // by number
};

// Only those that can be checked before the terms that imply them. None can raise an error. Throws server errors.
std::vector<ImpliedEquality> FindImpliedEqualities(const Analysis& analysis);

}  // namespace acer
