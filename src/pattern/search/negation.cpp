#include "pattern/search/negation.h"

#include <algorithm>

namespace acer {

std::vector<int> NegationsIn(const Nfa& nfa) {
    std::vector<int> negations;
    for (size_t pc = 0; pc < nfa.code.size(); ++pc) {
        if (nfa.code[pc].op == Instruction::Op::kNot) {
            negations.push_back(static_cast<int>(pc));
        }
    }
    return negations;
}

bool PassingMatters(LazyDfa& automaton, const std::vector<int>& negations, StateId state, const Match& match,
                    int64_t index) {
    StateId unhindered = state;
    for (const int pc : negations) {
        unhindered = automaton.PassNot(unhindered, pc);
    }
    return index == match.size() ? automaton[unhindered].accepts != automaton[state].accepts
                                 : automaton.Step(unhindered, match[index].variable) !=
                                       automaton.Step(state, match[index].variable);
}

std::pair<Row, Row> GapBefore(const MatchContext& context, int64_t index, Row window_end) {
    const Match& match = context.match;
    return {index > 0 ? match[index - 1].row + 1
                      : context.partition.WindowBegin(match[match.size() - 1].row, match[0].row),
            index < match.size() ? match[index].row : window_end};
}

Negations::Negations(const MatchContext& context, PartialMatches& partials, RowFinder& finder)
    : context_(context),
      partials_(partials),
      finder_(finder),
      instructions_(NegationsIn(context.plan.nfa)),
      automaton_(context.plan.nfa, true) {
    const Conditions& conditions = context.plan.conditions;
    ForEachNegation(context.plan.pattern,
                    [&](VariableId variable, const VariableSet& before, const VariableSet& after) {
                        auto reads_earlier = [&](const HistoryRead& read) {
                            return !read.readers[variable] ||
                                   (read.set != kAllRows && (conditions.sets[read.set] & after).none());
                        };
                        if ((before & after).none() && std::ranges::all_of(conditions.reads, reads_earlier)) {
                            barriers_.push_back({variable, before, after});
                        }
                    });
}

// Runs the match's variables through an automaton that passes a NOT only where its gap is clear. A gap is
// searched only if passing would lead to a different state.
bool Negations::Allow(NodeId node, Row window_end) {
    const Match& match = context_.match;
    partials_.MakeCurrent(node);
    StateId state = LazyDfa::kStart;
    for (int64_t index = 0; state != LazyDfa::kDead; ++index) {
        context_.budget.Spend();
        if (PassingMatters(automaton_, instructions_, state, match, index)) {
            const auto [from, end] = GapBefore(context_, index, window_end);
            for (const int pc : instructions_) {
                const StateId passed = automaton_.PassNot(state, pc);
                const VariableId variable = context_.plan.nfa.code[pc].variable;
                if (passed != state && !HasRow(node, variable, from, end) &&
                    (index < match.size() || !finder_.MayStillCome(node, variable))) {
                    state = passed;
                }
            }
        }
        if (index == match.size()) {
            return automaton_[state].accepts;
        }
        state = automaton_.Step(state, match[index].variable);
    }
    return false;
}

bool Negations::Block(NodeId node, VariableId next, Row from, Row end) {
    return std::ranges::any_of(barriers_, [&](const Barrier& barrier) {
        return barrier.after[next] && barrier.before[partials_[node].variable] &&
               HasRow(node, barrier.variable, from, end);
    });
}

bool Negations::HasRow(NodeId node, VariableId variable, Row from, Row end) {
    ++finder_.dependencies;
    if (from >= end) {
        return false;
    }
    RowFinder::Cursor cursor = finder_.Open(node, variable, from);
    return finder_.Next(node, cursor, end) != kNoRow;
}

}  // namespace acer
