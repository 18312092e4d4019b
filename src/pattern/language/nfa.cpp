#include "pattern/language/nfa.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/error.h"
#include "base/host.h"
#include "pattern/language/shape.h"

namespace acer {
namespace {

using Kind = PatternNode::Kind;
using Op = Instruction::Op;

// Whether the node matches a given run of rows in one way at most.
bool HasOnePath(const PatternNode& node) {
    if (node.kind == Kind::kAlternation || node.kind == Kind::kPermutation || node.min != node.max) {
        return false;
    }
    return std::ranges::all_of(node.children, HasOnePath);
}

class Compiler {
public:
    explicit Compiler(const Pattern& pattern) : ordered_(pattern.strategy == Strategy::kContiguous) {}

    Nfa Compile(const PatternNode& root) {
        EmitNode(root);
        Emit({.op = Op::kAccept});
        ACER_ASSERT(open_rounds_ == 0 && exclusions_ == 0 && Here() <= 8 * elements_);
        TraceVariables();
        return std::move(nfa_);
    }

private:
    int Here() const { return static_cast<int>(nfa_.code.size()); }

    // Counts nodes, not instructions, since (){1000000000} emits none.
    void CountElement(int location) {
        if (++elements_ > kMaxNfaSize) {
            throw Error(sqlstate::kProgramLimitExceeded, "pattern is too large")
                .At(location)
                .Detail("Written out, its repeated groups and permutations pass " +
                        std::to_string(kMaxNfaSize) + " elements.")
                .Hint("Use fewer parts in PERMUTE, or write (A B)+ and limit COUNT(A.*) in DEFINE.");
        }
    }

    int Emit(Instruction instruction) {
        if (instruction.op == Op::kSplit || instruction.op == Op::kRows) {
            instruction.choice = choices_;
            choices_ += open_rounds_ + 1;
        }
        instruction.excluded = exclusions_ > 0;
        nfa_.code.push_back(instruction);
        return Here() - 1;
    }

    void EmitNode(const PatternNode& node) {
        CountElement(node.location);
        switch (node.kind) {
            case Kind::kVariable:
            case Kind::kNegation:
                Emit({.op = node.kind == Kind::kVariable ? Op::kRows : Op::kNot, .variable = node.variable});
                break;
            case Kind::kStart:
            case Kind::kEnd:
                Emit({.op = node.kind == Kind::kStart ? Op::kAtStart : Op::kAtEnd});
                break;
            case Kind::kSequence:
                for (const PatternNode& child : node.children) {
                    EmitNode(child);
                }
                break;
            case Kind::kExclusion:
                ++exclusions_;
                EmitNode(node.children[0]);
                --exclusions_;
                break;
            case Kind::kAlternation:
                PointHere(EmitBranches([&, next = size_t{0}]() mutable {
                    EmitNode(node.children[next]);
                    return ++next < node.children.size();
                }));
                break;
            case Kind::kPermutation:
                EmitPermutation(node);
                break;
            case Kind::kRepetition:
                EmitRepetition(node);
                break;
        }
    }

    // Calls `branch` to emit each alternative, until it returns false. Returns the jump that ends each one.
    template <typename Branch>
    std::vector<int> EmitBranches(Branch branch) {
        std::vector<int> jumps;
        for (bool more = true; more;) {
            const int split = Emit({.op = Op::kSplit, .target = Here() + 1});
            more = branch();
            jumps.push_back(Emit({.op = Op::kJump}));
            nfa_.code[split].op = more ? Op::kSplit : Op::kJump;
            nfa_.code[split].other = Here();
        }
        return jumps;
    }

    void PointHere(const std::vector<int>& jumps) {
        for (const int jump : jumps) {
            ACER_ASSERT(nfa_.code[jump].target == 0);
            nfa_.code[jump].target = Here();
        }
    }

    void EmitPermutation(const PatternNode& node) {
        // Orders with a common prefix can share code, unless that would change which match is preferred.
        if (node.children.size() < 20 && (!ordered_ || std::ranges::all_of(node.children, HasOnePath))) {
            EmitPermutationBySubsets(node);
            return;
        }
        std::vector<size_t> order(node.children.size());
        std::iota(order.begin(), order.end(), 0);
        PointHere(EmitBranches([&] {
            for (const size_t part : order) {
                EmitNode(node.children[part]);
            }
            return std::next_permutation(order.begin(), order.end());
        }));
    }

    // One block for each set of parts already taken. Every jump goes to a larger set, and so forward.
    void EmitPermutationBySubsets(const PatternNode& node) {
        const unsigned all = (1U << node.children.size()) - 1;
        std::vector<std::vector<int>> arrivals(all + 1);
        for (unsigned taken = 0; taken < all; ++taken) {
            PointHere(arrivals[taken]);
            std::vector<unsigned> successors;
            const std::vector<int> jumps = EmitBranches([&, left = all & ~taken]() mutable {
                const int part = std::countr_zero(left);
                EmitNode(node.children[part]);
                successors.push_back(taken | 1U << part);
                left &= left - 1;
                return left != 0;
            });
            for (size_t i = 0; i < jumps.size(); ++i) {
                arrivals[successors[i]].push_back(jumps[i]);
            }
        }
        PointHere(arrivals[all]);
    }

    void EmitRepetition(const PatternNode& node) {
        const PatternNode& body = node.children[0];
        if (body.kind == Kind::kVariable) {
            Emit({.op = Op::kRows,
                  .greedy = node.greedy,
                  .variable = body.variable,
                  .min = node.min,
                  .max = node.max});
            return;
        }
        for (int64_t round = 0; round < node.min; ++round) {
            EmitNode(body);
        }
        const bool nullable = IsNullable(body);
        std::vector<int> splits;
        std::vector<int> empty_exits;
        for (int64_t left = node.max == kUnbounded ? 1 : node.max - node.min; left > 0; --left) {
            splits.push_back(Emit({.op = Op::kSplit}));
            if (nullable) {
                Emit({.op = Op::kBeginRound});
                ++open_rounds_;
            }
            EmitNode(body);
            if (nullable) {
                --open_rounds_;
                empty_exits.push_back(Emit({.op = Op::kEndRound}));
            }
        }
        if (node.max == kUnbounded) {
            Emit({.op = Op::kJump, .target = splits[0]});
        }
        PointHere(empty_exits);
        for (const int split : splits) {
            nfa_.code[split].target = node.greedy ? split + 1 : Here();
            nfa_.code[split].other = node.greedy ? Here() : split + 1;
        }
    }

    // Computes may_take and must_take, backwards to a fixed point: each pass covers one more level of loops.
    void TraceVariables() {
        std::vector<VariableSet>& may = nfa_.may_take;
        std::vector<VariableSet>& must = nfa_.must_take;
        may.resize(Here());
        must.assign(Here(), VariableSet().set());
        must.back().reset();
        for (bool changed = true; changed;) {
            host::PollInterrupts();
            changed = false;
            for (int pc = Here() - 2; pc >= 0; --pc) {
                const Instruction& instruction = nfa_.code[pc];
                const Op op = instruction.op;
                const int first = op == Op::kSplit || op == Op::kJump ? instruction.target : pc + 1;
                const int second = op == Op::kSplit ? instruction.other : first;
                VariableSet some = may[first] | may[second];
                VariableSet every = must[first] & must[second];
                if (op == Op::kRows || op == Op::kNot) {
                    some.set(instruction.variable);
                }
                if (op == Op::kRows && instruction.min > 0) {
                    every.set(instruction.variable);
                }
                changed |= some != may[pc] || every != must[pc];
                may[pc] = some;
                must[pc] = every;
            }
        }
    }

    bool ordered_;  // the order in which paths are tried matters
    Nfa nfa_;
    int elements_ = 0;
    int choices_ = 0;
    int open_rounds_ = 0;
    int exclusions_ = 0;
};

}  // namespace

std::vector<bool> ReachedWithout(const Nfa& nfa, const VariableSet& variables) {
    // Only a loop jumps back, and that leads nowhere new.
    std::vector<bool> reached(nfa.code.size());
    reached[0] = true;
    for (size_t pc = 0; pc + 1 < nfa.code.size(); ++pc) {
        const Instruction& instruction = nfa.code[pc];
        if (!reached[pc] ||
            (instruction.op == Op::kRows && instruction.min > 0 && variables[instruction.variable])) {
            continue;
        }
        reached[instruction.op == Op::kSplit || instruction.op == Op::kJump ? instruction.target : pc + 1] =
            true;
        if (instruction.op == Op::kSplit) {
            reached[instruction.other] = true;
        }
    }
    return reached;
}

bool AlwaysPrecedes(const Nfa& nfa, VariableId earlier, VariableId later) {
    host::PollInterrupts();
    const std::vector<bool> reached = ReachedWithout(nfa, VariableSet().set(earlier));
    for (size_t pc = 0; pc < nfa.code.size(); ++pc) {
        if (reached[pc] && nfa.code[pc].op == Op::kRows && nfa.code[pc].variable == later) {
            return false;
        }
    }
    return true;
}

Nfa Compile(const Pattern& pattern) {
    return Compiler(pattern).Compile(pattern.root);
}

}  // namespace acer
