#include "pattern/search/negation.h"

#include <algorithm>
#include <bit>

namespace acer {

VariableSet NotsThatMatter(LazyDfa& automaton, StateId state, const MatchContext& context, int64_t index) {
    if (index == context.match.size()) {
        const bool is_guarded = automaton[state].accepts && !automaton[state].accepts_unguarded;
        return is_guarded ? automaton[state].waits & context.plan.shape.trailing_nots : VariableSet();
    }
    const bool is_guarded = automaton.Find(state, context.match[index].variable).is_guarded;
    return is_guarded ? automaton[state].waits : VariableSet();
}

std::pair<Row, Row> GapBefore(const MatchContext& context, int64_t index, Row window_end) {
    const Match& match = context.match;
    return {index > 0 ? match[index - 1].row + 1
                      : context.partition.WindowBegin(match[match.size() - 1].row, match[0].row),
            index < match.size() ? match[index].row : window_end};
}

Negations::Negations(const MatchContext& context, LazyDfa& automaton, PartialMatches& partials,
                     RowFinder& finder)
    : context_(context), automaton_(automaton), partials_(partials), finder_(finder) {}

StateId Negations::Cross(NodeId node, Gap& gap, VariableId variable, Row row, StateId target) {
    const StateId state = partials_[node].state;
    const uint64_t was_broken = gap.broken;
    for (uint64_t bits = automaton_[state].waits.to_ullong() & ~gap.broken; bits != 0; bits &= bits - 1) {
        const Row forbidden = FindForbidden(node, std::countr_zero(bits), gap.seen_until, row);
        gap.first_forbidden = std::min(gap.first_forbidden, forbidden);
        gap.broken |= forbidden != kNoRow ? bits & -bits : 0;
    }
    gap.seen_until = std::max(gap.seen_until, row);
    return gap.broken == was_broken ? target : automaton_.Step(automaton_.Pass(state, ~gap.broken), variable);
}

bool Negations::Allow(NodeId node, Row window_end) {
    const PartialMatches::Node last = partials_[node];
    if (context_.plan.has_late_nots) {
        return Replay(node, window_end);
    }
    if (automaton_[last.state].accepts_unguarded) {
        return true;
    }
    // A later start can have an earlier end, where months differ in length.
    finder_.dependencies += context_.plan.windowed ? 1 : 0;
    const VariableSet variables = automaton_[last.state].waits & context_.plan.shape.trailing_nots;
    const StateId passed =
        automaton_.Pass(last.state, ClearOf(node, variables, {last.row + 1, window_end}, true));
    return passed != LazyDfa::kDead && automaton_[passed].accepts;
}

bool Negations::Replay(NodeId node, Row window_end) {
    if (!strict_) {
        strict_.emplace(context_.plan.nfa, LazyDfa::AtEveryNot(context_.plan.nfa));
    }
    ++finder_.dependencies;
    const Match& match = context_.match;
    partials_.MakeCurrent(node);
    StateId state = LazyDfa::kStart;
    for (int64_t index = 0; state != LazyDfa::kDead; ++index) {
        context_.budget.Spend();
        const bool is_last = index == match.size();
        if (const VariableSet variables = NotsThatMatter(*strict_, state, context_, index); variables.any()) {
            state = strict_->Pass(state,
                                  ClearOf(node, variables, GapBefore(context_, index, window_end), is_last));
        }
        if (is_last) {
            return state != LazyDfa::kDead && (*strict_)[state].accepts;
        }
        state = strict_->Step(state, match[index].variable);
    }
    return false;
}

// Those of the variables that have no row in the gap.
VariableSet Negations::ClearOf(NodeId node, VariableSet variables, std::pair<Row, Row> gap, bool is_last) {
    for (VariableId variable = 0; variable < context_.plan.pattern.variable_count(); ++variable) {
        variables[variable] = variables[variable] &&
                              FindForbidden(node, variable, gap.first, gap.second) == kNoRow &&
                              !(is_last && finder_.MayStillCome(node, variable));
    }
    return variables;
}

Row Negations::FindForbidden(NodeId node, VariableId variable, Row from, Row end) {
    if (from >= end) {
        return kNoRow;
    }
    RowFinder::Cursor cursor = finder_.Open(node, variable, from);
    return finder_.Next(node, cursor, end);
}

}  // namespace acer
