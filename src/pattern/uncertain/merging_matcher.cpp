#include "pattern/uncertain/merging_matcher.h"

#include <algorithm>
#include <utility>

namespace acer {

bool CanMergeMatches(const MatchPlan& plan, bool outputs_read_rows) {
    const Pattern& pattern = plan.pattern;
    const Shape& shape = plan.shape;
    // Whatever is skipped or preferred, some match is reported if there is any.
    const bool reports_enough = outputs_read_rows
                                    ? pattern.resume == Resume::kEveryMatch && !pattern.prefers_longest
                                    : pattern.resume != Resume::kFirstOf && pattern.resume != Resume::kLastOf;
    const auto is_previous_row = [&](const NeighbourRead& read) {
        return read.of_row_on_trial && read.shift == -1 && !plan.skips_rows();
    };
    const auto has_doubts = [](const std::vector<Check>& checks) {
        return std::ranges::any_of(checks, &Check::tentative);
    };
    return reports_enough && pattern.output == Output::kOneRow && !shape.nullable && !shape.anchored &&
           !plan.has_late_nots && (shape.leading_nots | shape.trailing_nots).none() &&
           std::ranges::all_of(plan.neighbour_reads, is_previous_row) &&
           std::ranges::none_of(plan.conditions.checks, has_doubts);
}

MergingMatcher::MergingMatcher(const MatchContext& context, Grounding& grounding,
                               const RowCondition& condition_of)
    : PossibleMatcher(context, grounding, condition_of),
      automaton_(context.plan.nfa, context.plan.early_nots) {}

void MergingMatcher::StartPartition() {
    PossibleMatcher::StartPartition();
    has_passed_ = false;
    futures_.Clear();
}

// The first start gets the matches of all.
void MergingMatcher::Search(Row start, Vector<Outcome>& outcomes) {
    if (std::exchange(has_passed_, true)) {
        return;
    }
    found_.clear();
    Pass(start);
    if (context_.plan.merging == MatchPlan::Merging::kAll && !found_.empty()) {
        Vector<Literal> ways(found_.size());
        std::ranges::transform(found_, ways.begin(), &Outcome::condition);
        found_.assign({{found_[0].match, circuit_.Or(ways)}});
    }
    std::swap(outcomes, found_);
}

void MergingMatcher::MakeCurrent(const Outcome& outcome) {
    partials_.MakeCurrent(outcome.match);
    context_.match.start = context_.match[0].row;
}

bool MergingMatcher::Report(NodeId match, Literal condition) {
    found_.push_back({match, condition});
    return context_.plan.merging != MatchPlan::Merging::kAll;
}

// Under a window each start is kept apart. An event's gates then depend on no row outside its window, which a
// watch relies on to draw the same sample from some of the rows as from all.
size_t MergingMatcher::FutureOf(NodeId node, Row start, const SignatureScope& scope,
                                Vector<uint64_t>& words) {
    words.push_back(context_.plan.windowed ? start : 0);
    words.push_back(0);
    if (!context_.plan.conditions.reads.empty()) {
        const size_t known = words.size();
        partials_.MakeCurrent(node);
        if (AppendSignature(context_, scope, words) == Signature::kNone) {
            words.resize(known);
            words.back() = node - PartialMatches::kRoot + 1;
        }
    }
    return futures_.Intern(words);
}

}  // namespace acer
