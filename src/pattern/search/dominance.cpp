#include "pattern/search/dominance.h"

namespace acer {
namespace {

// `state` waits at NOTs, and follows `node`. Returns the first row, from `from` on, at which one of their
// gaps can be clear; or kNoRow if nothing can follow a gap.
Row FirstClearGap(const MatchContext& context, LazyDfa& automaton, RowFinder& finder, NodeId node,
                  StateId state, Row from, Row end) {
    if (automaton[state].accepts && !automaton[state].accepts_unguarded) {
        return from;
    }
    Row gap_end = kNoRow;
    for (const auto [variable, target, is_guarded] : automaton.Transitions(state)) {
        if (is_guarded) {
            gap_end =
                std::min(gap_end, finder.FirstPossibleRow(node, variable, from + 1, std::min(gap_end, end)));
        }
    }
    if (gap_end == kNoRow) {
        return kNoRow;
    }
    Partition& partition = context.partition;
    Row first = gap_end;
    for (const VariableId negated : Members(automaton[state].waits)) {
        const int64_t last = partition.Seek(negated, gap_end) - 1;
        // If it has terms besides its mask, a candidate may not be forbidden after all.
        if (!context.plan.conditions.checks[negated].empty() || last < partition.Seek(negated, from)) {
            return from;
        }
        first = std::min(first, partition.Candidate(negated, last, gap_end));
    }
    return first;
}

}  // namespace

Row DominatedUntil(const MatchContext& context, LazyDfa& automaton, PartialMatches& partials,
                   RowFinder& finder, NodeId node, LazyDfa::Transition transition, Row row, Row end) {
    using Kind = HistoryRead::Kind;
    using Favours = HistoryRead::Favours;
    const auto [variable, target, is_guarded] = transition;
    if (context.plan.has_late_nots) {
        return row + 1;
    }
    bool can_replace = true;
    bool can_be_added = automaton.Covers(automaton.Step(target, variable), target);
    for (const HistoryRead& read : context.plan.conditions.reads) {
        if (!context.plan.conditions.Has(read.set, variable) || !read.IsLive(automaton[target].may_take)) {
            continue;
        }
        const auto rows_before = [&] {
            partials.MakeCurrent(node);
            return context.match.Count(read.set);
        };
        const bool favours_earlier =
            read.favours == Favours::kEarlierRow && !context.evaluator.LacksTime(row);
        if (read.kind == Kind::kNth) {
            can_replace &= favours_earlier || rows_before() != read.count;
            can_be_added = can_be_added && rows_before() > read.count;
        } else if (read.kind == Kind::kLatest) {
            can_replace &= favours_earlier || read.count == 0;
            can_be_added &= read.count <= (read.readers[variable] ? 0 : 1);
        } else if (read.kind == Kind::kCount) {
            can_be_added =
                can_be_added && (read.favours == Favours::kMoreRows || rows_before() >= read.count);
        } else {
            can_replace = false;
            can_be_added = can_be_added && read.favours == Favours::kMoreRows &&
                           context.evaluator.OnlyHelps(static_cast<int>(read.count), row);
        }
        if (!can_replace && !can_be_added) {
            return row + 1;
        }
    }
    if (can_be_added && !automaton.Find(target, variable).is_guarded) {
        return kNoRow;
    }
    // An earlier row widens the gap after it, which is harmless as far as no row can be forbidden.
    Row until = kNoRow;
    for (const VariableId negated : Members(automaton[target].waits)) {
        const int64_t next = context.partition.Seek(negated, row + 1);
        until = std::min(until, context.partition.Candidate(negated, next, std::min(until, end)));
    }
    // Nor does it do harm where the later row's gap has forbidden rows too.
    return can_replace && until != kNoRow
               ? FirstClearGap(context, automaton, finder, node, target, until, end)
               : until;
}

}  // namespace acer
