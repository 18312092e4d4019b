#include "pattern/search/chain_matcher.h"

#include <bit>

namespace acer {
namespace {

// For each start. Rows that fail their terms cost a try each.
constexpr int kMostTries = 16;
// The tries of a start that runs out of them are wasted, and its neighbours are likely to run out too.
constexpr int kStartsLeftAfterFailure = 15;
// The next candidate is usually near, where looking at the masks is cheaper than a search of its list.
constexpr Row kRowsToLookAt = 32;

}  // namespace

ChainMatcher::ChainMatcher(const MatchContext& context, const Chain& chain)
    : EventEnumerator(context),
      chain_(chain),
      has_terms_(!std::ranges::all_of(context.plan.conditions.checks, &std::vector<Check>::empty)) {}

bool ChainMatcher::FindAt(Row start) {
    window_end_ = context_.partition.WindowEnd(start);
    tries_left_ = kMostTries;
    unreported_ = 0;
    // As in the general search, no term is tested for a match that lacks the rows to finish.
    if (start >= window_end_ || !context_.partition.Allows(start, chain_.variables[0]) ||
        (has_terms_ && !HasCandidatesFor(start))) {
        return false;
    }
    if (starts_to_leave_ > 0) {
        --starts_to_leave_;
        tries_left_ = -1;
    } else if (FollowChain(start)) {
        unreported_ = context_.plan.seeks_longest ? std::bit_floor(unreported_) : unreported_;
        return FindAnother();
    } else {
        starts_to_leave_ = kStartsLeftAfterFailure;
    }
    return context_.plan.seeks_longest ? FindLongestBySearch(start) : EventEnumerator::FindAt(start);
}

// The general search gives the chain's prefixes, the longest last.
bool ChainMatcher::FindLongestBySearch(Row start) {
    Match& match = context_.match;
    int length = 0;
    for (bool found = EventEnumerator::FindAt(start); found; found = EventEnumerator::FindAnother()) {
        for (; length < match.size(); ++length) {
            rows_[length] = match[length].row;
        }
    }
    match.Truncate(0);
    Load(length);
    tries_left_ = 0;
    unreported_ = 0;
    return length > 0;
}

bool ChainMatcher::FindAnother() {
    if (tries_left_ < 0) {
        return EventEnumerator::FindAnother();
    }
    if (unreported_ == 0) {
        return false;
    }
    Load(std::countr_zero(unreported_) + 1);
    unreported_ &= unreported_ - 1;
    return true;
}

// Makes the match hold so many of the chain's rows. It has no others.
inline void ChainMatcher::Load(int length) {
    Match& match = context_.match;
    if (match.size() > length) {
        match.Truncate(length);
    }
    while (match.size() < length) {
        match.Append(rows_[match.size()], chain_.variables[match.size()]);
    }
}

[[gnu::always_inline]] inline Row ChainMatcher::FindRow(VariableId variable, Row from) {
    Partition& partition = context_.partition;
    const Row near = std::min({from + kRowsToLookAt, window_end_, partition.loaded()});
    if (variable < kMaskBits && from < near) {
        from = partition.FirstAllowing(uint64_t{1} << variable, from, near);
        if (from < near) {
            return from;
        }
    }
    return from >= window_end_ ? kNoRow
                               : partition.Candidate(variable, partition.Seek(variable, from), window_end_);
}

bool ChainMatcher::HasCandidatesFor(Row start) {
    for (int step = 1; step < chain_.shortest && start != kNoRow; ++step) {
        start = FindRow(chain_.variables[step], start + 1);
    }
    return start != kNoRow;
}

// The match holds the rows before this one.
bool ChainMatcher::MeetsTerms(VariableId variable, Row row) {
    const std::vector<Check>& checks = context_.plan.conditions.checks[variable];
    Match& match = context_.match;
    const int64_t length = match.size();
    if (!context_.plan.pattern.variables[variable].negated) {
        match.Append(row, variable);
    }
    const bool meets = std::ranges::all_of(checks, [&](const Check& check) {
        return !std::ranges::all_of(check.awaits, [&](SetId set) { return match.Count(set) > 0; }) ||
               context_.evaluator.Test(check.term, row);
    });
    match.Truncate(length);
    return meets;
}

// From the candidate `row` on, to follow so many of the chain's rows.
Row ChainMatcher::FindRowMeetingTerms(VariableId variable, Row row, int length) {
    if (context_.plan.conditions.checks[variable].empty()) {
        return row;
    }
    Load(length);
    while (row != kNoRow && !MeetsTerms(variable, row)) {
        context_.budget.Spend();
        row = length > 0 && --tries_left_ >= 0 ? FindRow(variable, row + 1) : kNoRow;
    }
    return row;
}

// Sets `rows_` and `unreported_`. Returns false if it runs out of tries.
bool ChainMatcher::FollowChain(Row start) {
    const auto find_after = [&](int length, VariableId variable) __attribute__((always_inline)) {
        const Row row = length > 0 ? FindRow(variable, rows_[length - 1] + 1) : start;
        return row != kNoRow && has_terms_ ? FindRowMeetingTerms(variable, row, length) : row;
    };
    context_.match.Truncate(0);
    int length = 0;
    while (length < chain_.length && tries_left_ >= 0 &&
           (rows_[length] = find_after(length, chain_.variables[length])) != kNoRow) {
        const VariableId forbidden = chain_.negated_at_end[length];
        const uint32_t end = chain_.ends & uint32_t{1} << length++;
        unreported_ |= forbidden == Chain::kNone || find_after(length, forbidden) == kNoRow ? end : 0;
    }
    for (int step = 0; step < length && tries_left_ >= 0; ++step) {
        ++context_.reached[chain_.variables[step]];
    }
    return tries_left_ >= 0;
}

}  // namespace acer
