// Chooses the matcher that suits a pattern.
#pragma once

#include <memory>

#include "pattern/match/matcher.h"

namespace acer {

std::unique_ptr<Matcher> CreateMatcher(const MatchContext& context);

}  // namespace acer
