// Finds the equalities that follow from those of DEFINE, as B.u = A.u does from C.u = A.u AND C.u = B.u.
// Under SKIP TILL ANY MATCH they change no match, and let a search find B by hash, long before it comes to C.
#pragma once

#include <span>
#include <vector>

#include "pattern/match/matcher.h"
#include "query/analysis/term.h"

namespace acer {

struct ImpliedEquality {
    Expr* term;
    VariableId earlier;
    VariableId later;  // by number
};

// Only those that can be checked before the terms that imply them. None can raise an error. Throws server
// errors.
std::vector<ImpliedEquality> FindImpliedEqualities(const MatchPlan& plan, std::span<const Term> terms,
                                                   std::span<const VariableSet> followers);

}  // namespace acer
