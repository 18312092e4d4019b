// Chooses the matcher that suits a pattern over uncertain rows.
#pragma once

#include <memory>

#include "pattern/uncertain/possible_matcher.h"

namespace acer {

std::unique_ptr<PossibleMatcher> CreatePossibleMatcher(const MatchContext& context, Grounding& grounding,
                                                       const PossibleMatcher::RowCondition& condition_of);

}  // namespace acer
