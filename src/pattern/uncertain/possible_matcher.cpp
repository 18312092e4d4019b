#include "pattern/uncertain/possible_matcher.h"

#include <algorithm>
#include <utility>

namespace acer {

const char* WhyNotPossibleMatches(const Pattern& pattern, bool numbered, bool reads_neighbours) {
    if (numbered) {
        return "MATCH_NUMBER()";
    }
    if (pattern.output == Output::kWithUnmatched) {
        return "WITH UNMATCHED ROWS";
    }
    return reads_neighbours && pattern.strategy != Strategy::kContiguous ? "PREV or NEXT under SKIP TILL"
                                                                         : nullptr;
}

PossibleMatcher::PossibleMatcher(const MatchContext& context, Grounding& grounding, RowCondition condition_of)
    : Matcher(context),
      circuit_(grounding.circuit),
      condition_of_(std::move(condition_of)),
      partials_(context),
      grounding_(grounding),
      part_(grounding) {}

void PossibleMatcher::StartPartition() {
    Matcher::StartPartition();
    jumps_.clear();
    part_.Restart();
}

bool PossibleMatcher::FindAt(Row start) {
    part_.AddRows();
    if (!part_.Spend(std::ssize(jumps_))) {
        return false;
    }
    outcomes_.clear();
    next_outcome_ = 0;
    partials_.Truncate(0);
    reached_ = SearchReaches(start);
    if (reached_ != kNever) {
        Search(start, outcomes_);
    }
    return FindAnother();
}

// The condition that no earlier match jumps over `start`. Also merges the jumps to each row, so that there
// are no more jumps than rows ahead.
Literal PossibleMatcher::SearchReaches(Row start) {
    std::erase_if(jumps_, [&](const Jump& jump) { return jump.resume <= start; });
    std::ranges::sort(jumps_, {}, &Jump::resume);
    Vector<Literal> to_one_row;
    Vector<Literal> all;
    for (size_t i = 0; i < jumps_.size(); ++i) {
        to_one_row.push_back(jumps_[i].condition);
        if (i + 1 == jumps_.size() || jumps_[i + 1].resume != jumps_[i].resume) {
            all.push_back(circuit_.Or(to_one_row));
            jumps_[all.size() - 1] = {jumps_[i].resume, all.back()};
            to_one_row.clear();
        }
    }
    jumps_.resize(all.size());
    return Not(circuit_.Or(all));
}

bool PossibleMatcher::FindAnother() {
    while (next_outcome_ < outcomes_.size() && part_.Spend()) {
        const Outcome& outcome = outcomes_[next_outcome_++];
        condition_ = circuit_.And(reached_, outcome.condition);
        if (condition_ == kNever) {
            continue;
        }
        MakeCurrent(outcome);
        if (const Row resume = Matcher::NextStart(); resume > NextStart()) {
            jumps_.push_back({resume, condition_});
        }
        return true;
    }
    return false;
}

}  // namespace acer
