#include "pattern/match/matcher.h"

#include "base/error.h"

namespace acer {
namespace {

// Whether it is a sequence of variables in which only the last has a choice of lengths, and is greedy.
bool IsLongestAnyway(const Pattern& pattern) {
    const std::vector<PatternNode>& top = pattern.root.children;
    return pattern.strategy == Strategy::kContiguous &&
           std::ranges::all_of(top, [&](const PatternNode& node) {
               using Kind = PatternNode::Kind;
               return node.kind == Kind::kVariable ||
                      (node.kind == Kind::kRepetition && node.children[0].kind == Kind::kVariable &&
                       (node.min == node.max || (&node == &top.back() && node.greedy)));
           });
}

}  // namespace

MatchPlan::MatchPlan(Pattern parsed)
    : pattern(std::move(parsed)),
      shape(ShapeOf(pattern.root, pattern.variable_count())),
      nfa(Compile(pattern)),
      seeks_longest(pattern.prefers_longest && !IsLongestAnyway(pattern)) {
    conditions.checks.resize(pattern.variables.size());
    if (pattern.resume == Resume::kFirstOf || pattern.resume == Resume::kLastOf) {
        resume_set = conditions.AddSet(pattern.Resolve(pattern.resume_target).value_or(VariableSet()));
    }
}

void MatchPlan::JumpOverGaps() {
    ACER_ASSERT(greedy_gaps.empty() && !seeks_longest);
    Pattern steps = pattern;
    std::erase_if(steps.root.children, [&](const PatternNode& node) {
        const bool is_gap = node.kind == PatternNode::Kind::kRepetition;
        if (is_gap) {
            greedy_gaps.push_back(node.greedy);
        }
        return is_gap;
    });
    nfa = Compile(steps);
}

uint64_t MatchPlan::SoughtVariables() const {
    if (skips_rows()) {
        return UINT64_MAX;
    }
    return windowed ? (shape.required & VariableSet(UINT64_MAX)).to_ullong() : 0;
}

Matcher::Matcher(const MatchContext& context) : context_(context) {
    const Shape& shape = context.plan.shape;
    if ((shape.nullable && context.plan.pattern.strategy == Strategy::kContiguous) ||
        (shape.first >> kMaskBits).any()) {
        first_variables_ = UINT64_MAX;
    } else {
        first_variables_ = shape.first.to_ullong();
        skips_to_first_variables_ = context.plan.pattern.output != Output::kWithUnmatched;
    }
}

void Matcher::StartPartition() {
    next_start_ = matched_until_ = context_.partition.begin();
    holds_match_ = false;
    context_.match.number = 1;
}

Matcher::Found Matcher::Next() {
    Match& match = context_.match;
    Partition& partition = context_.partition;
    if (holds_match_) {
        context_.budget.Renew(match.start);
        ++match.number;
        if (FindAnother()) {
            return Found::kMatch;
        }
        next_start_ = NextStart();
        ACER_ASSERT(next_start_ > match.start);
        holds_match_ = false;
    }
    while (partition.Has(next_start_)) {
        context_.budget.Spend();
        if (skips_to_first_variables_) {
            // The last loaded row is left to the test below, which releases the rows before it.
            next_start_ = partition.FirstAllowing(first_variables_, next_start_, partition.loaded() - 1);
        }
        match.start = next_start_++;
        partition.Release(match.start);
        if ((first_variables_ == UINT64_MAX || (partition.Mask(match.start) & first_variables_) != 0) &&
            FindAt(match.start)) {
            matched_until_ = std::max(matched_until_, match.start + match.size());
            holds_match_ = true;
            return Found::kMatch;
        }
        if (context_.plan.pattern.output == Output::kWithUnmatched && match.start >= matched_until_) {
            match.Truncate(0);
            return Found::kUnmatchedRow;
        }
    }
    return Found::kNothing;
}

Row Matcher::NextStart() const {
    const Match& match = context_.match;
    const Pattern& pattern = context_.plan.pattern;
    if (pattern.resume == Resume::kEveryMatch || pattern.resume == Resume::kNextRow || match.size() == 0) {
        return match.start + 1;
    }
    if (pattern.resume == Resume::kPastLastRow) {
        return match[match.size() - 1].row + 1;
    }
    const SetId set = context_.plan.resume_set;
    const std::string failure = "AFTER MATCH SKIP cannot go to \"" + pattern.resume_target + "\", which ";
    if (match.Count(set) == 0) {
        throw Error(sqlstate::kDataException, failure + "has no row in the match")
            .Hint("Skip to a variable that every match has, or to a SUBSET of several.");
    }
    const int64_t index = match.IndexOf(set, pattern.resume == Resume::kFirstOf ? 0 : match.Count(set) - 1);
    if (index == 0) {
        throw Error(sqlstate::kDataException, failure + "is the first row of the match")
            .Hint("The same match would be found for ever. Skip to a later variable, or TO NEXT ROW.");
    }
    return match[index].row;
}

}  // namespace acer
