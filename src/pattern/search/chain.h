// A Chain describes a pattern under SKIP TILL that leaves no choice of the next variable, as A B C,
// A (B C?)? and A (NOT N B)? do. Each of its matches gives a row to each of the first few steps.
#pragma once

#include <array>
#include <optional>

#include "pattern/match/matcher.h"

namespace acer {

struct Chain {
    static constexpr int kMostSteps = 16;
    static constexpr VariableId kNone = -1;

    // None if the pattern, or one of its terms, needs the general search.
    static std::optional<Chain> Of(const MatchPlan& plan);

    bool has_one_end() const { return shortest == length; }
    bool has_inner_negation() const { return std::ranges::max(negated_before) != kNone; }
    bool has_negation() const { return has_inner_negation() || std::ranges::max(negated_at_end) != kNone; }

    int length = 0;
    std::array<VariableId, kMostSteps> variables{};
    uint32_t ends = 0;  // bit n: the first n + 1 rows are a match
    int shortest = 0;   // of those
    // By step: the NOT before it, and the one after it if a match ends there.
    std::array<VariableId, kMostSteps> negated_before{};
    std::array<VariableId, kMostSteps> negated_at_end{};
};

}  // namespace acer
