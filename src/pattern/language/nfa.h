// Compiles a pattern to an NFA, as a list of instructions. Where the NFA has a choice of two paths, the first
// is the one that SQL prefers.
#pragma once

#include <cstdint>
#include <vector>

#include "pattern/language/syntax.h"

namespace acer {

inline constexpr int kMaxNfaSize = 200000;

struct Instruction {
    enum class Op : uint8_t {
        kRows,   // takes `min` to `max` rows as `variable`
        kSplit,  // goes on at `target`, or else at `other`
        kJump,   // goes on at `target`
        // These two enclose one round (iteration) of a loop whose body can be empty. After a round that took
        // no row, kEndRound leaves the loop for `target`.
        kBeginRound,
        kEndRound,
        kAtStart,
        kAtEnd,
        kNot,  // no row of `variable` lies in the gap here
        kAccept,
    };

    Op op = Op::kAccept;
    bool greedy = true;
    bool excluded = false;
    VariableId variable = 0;
    int target = 0;
    int other = 0;
    // For kSplit and kRows: FailureMemo's state is `choice` plus the number of empty open rounds.
    int choice = 0;
    int64_t min = 1;
    int64_t max = 1;
};

struct Nfa {
    std::vector<Instruction> code;
    // For each instruction, the variables that some path from it takes or forbids, and that every path takes.
    std::vector<VariableSet> may_take;
    std::vector<VariableSet> must_take;
};

// Throws if the NFA would exceed kMaxNfaSize.
Nfa Compile(const Pattern& pattern);

// By instruction: whether a path can reach it with no row of these variables.
std::vector<bool> ReachedWithout(const Nfa& nfa, const VariableSet& variables);
// Whether each row of `later` has a row of `earlier` before it in its match.
bool AlwaysPrecedes(const Nfa& nfa, VariableId earlier, VariableId later);

}  // namespace acer
