#include "pattern/batch/run_batch.h"

#include <cstring>
#include <numeric>

namespace acer {
namespace {

constexpr size_t kMostSteps = 16;
// More than a batch has, and little enough to add to one of its rows.
constexpr int64_t kMostRows = int64_t{1} << 30;
// Every match has a row, so none ends before the first.
constexpr BatchRow kNoEnd = 0;

bool IsRun(const PatternNode& node) {
    return node.kind == PatternNode::Kind::kVariable ||
           (node.kind == PatternNode::Kind::kRepetition &&
            node.children[0].kind == PatternNode::Kind::kVariable);
}

BatchRow Choose(bool first, BatchRow if_first, BatchRow otherwise) {
    return otherwise ^ ((if_first ^ otherwise) & (0 - static_cast<BatchRow>(first)));
}

}  // namespace

std::unique_ptr<BatchMatcher> RunBatch::Create(const MatchPlan& plan) {
    const Pattern& pattern = plan.pattern;
    const std::vector<PatternNode>& sequence = pattern.root.children;
    const auto reads_history = [](const std::vector<Check>& checks) {
        return std::ranges::any_of(checks,
                                   [](const Check& check) { return check.on_history || check.tentative; });
    };
    const bool serves = !plan.skips_rows() && !plan.windowed && !plan.seeks_longest &&
                        (pattern.resume == Resume::kPastLastRow || pattern.resume == Resume::kNextRow) &&
                        !sequence.empty() && sequence.size() <= kMostSteps &&
                        std::ranges::all_of(sequence, IsRun) && !IsNullable(sequence[0]) &&
                        std::ranges::none_of(plan.conditions.checks, reads_history);
    return serves ? std::make_unique<RunBatch>(plan) : nullptr;
}

RunBatch::RunBatch(const MatchPlan& plan) : skips_past_match_(plan.pattern.resume == Resume::kPastLastRow) {
    for (const PatternNode& node : plan.pattern.root.children) {
        const bool repeats = node.kind == PatternNode::Kind::kRepetition;
        const VariableId variable = (repeats ? node.children[0] : node).variable;
        const auto count = [&](int64_t bound) {
            return static_cast<BatchRow>(repeats ? std::min(bound, kMostRows) : 1);
        };
        variables_.push_back(variable);
        steps_.push_back(
            {variable, count(node.min), count(node.max), node.greedy, AddTrial(plan, {0, variable})});
    }
}

BatchMatcher::Outcome RunBatch::Match(const Context& context) {
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
        host::PollInterrupts();
        if (!FindAllowedRows(context, *step)) {
            return Outcome::kLeftToMatcher;
        }
        step->ends.resize(context.rows.starts + 1);
        if (step->min == 1 && step->max == 1) {
            TakeOneRow(context.rows, *step);
        } else {
            FindRunEnds(context.rows, *step);
            ChooseEnds(context.rows.starts, *step);
        }
    }
    ListMatches(context);
    return Outcome::kDone;
}

bool RunBatch::FindAllowedRows(const Context& context, const Step& step) {
    const BatchRow size = context.rows.starts;
    is_allowed_.resize(size + 1);
    uint8_t* is_allowed = is_allowed_.data();
    std::transform(context.rows.masks.data(), context.rows.masks.data() + size, is_allowed,
                   [variable = step.variable](uint64_t mask) { return mask >> variable & 1; });
    if (!step.trial) {
        return true;
    }
    if (std::memchr(is_allowed, 0, size) == nullptr) {
        candidates_.resize(size);
        std::iota(candidates_.begin(), candidates_.end(), 0);
        return context.evaluator.Test(*step.trial, candidates_, nullptr, is_allowed);
    }
    ListWhere(size, candidates_, [=](BatchRow row) { return is_allowed[row] != 0; });
    passes_.resize(candidates_.size());
    if (!context.evaluator.Test(*step.trial, candidates_, nullptr, passes_.data())) {
        return false;
    }
    for (const uint8_t* passes = passes_.data(); const BatchRow row : candidates_) {
        is_allowed[row] = *passes++;
    }
    return true;
}

// Only a match's first row may be the first of a partition.
void RunBatch::TakeOneRow(const RowBatch& rows, Step& step) const {
    const BatchRow size = rows.starts;
    const uint32_t* partitions = rows.partitions.data();
    const uint8_t* is_allowed = is_allowed_.data();
    BatchRow* __restrict ends = step.ends.data();
    for (size_t row = 0; row < size; ++row) {
        ends[row] = Choose(is_allowed[row] != 0, static_cast<BatchRow>(row) + 1, kNoEnd);
    }
    ends[size] = kNoEnd;
    if (&step != &steps_.front()) {
        for (size_t row = 1; row < size; ++row) {
            ends[row] = Choose(partitions[row] == partitions[row - 1], ends[row], kNoEnd);
        }
    }
    if (&step != &steps_.back()) {
        const BatchRow* next_ends = (&step + 1)->ends.data();
        for (size_t row = 0; row < size; ++row) {
            ends[row] = Choose(next_ends[row + 1] != kNoEnd, ends[row], kNoEnd);
        }
    }
}

// Sets the step's ends to how far its variable can go on from each row, with the same exception.
void RunBatch::FindRunEnds(const RowBatch& rows, Step& step) const {
    const BatchRow size = rows.starts;
    const uint32_t* partitions = rows.partitions.data();
    const uint8_t* is_allowed = is_allowed_.data();
    BatchRow* __restrict ends = step.ends.data();
    constexpr BatchRow kGoesOn = UINT32_MAX;
    for (size_t row = 1; row < size; ++row) {
        const BatchRow end = Choose(is_allowed[row] != 0, kGoesOn, static_cast<BatchRow>(row));
        ends[row] = Choose(partitions[row] == partitions[row - 1], end, static_cast<BatchRow>(row));
    }
    ends[0] = 0;
    BatchRow end = ends[size] = size;
    for (size_t row = size; row-- > 0;) {
        ends[row] = end = std::min(ends[row], end);
    }
    for (size_t row = 0; row < size && &step == &steps_.front(); ++row) {
        ends[row] = Choose(is_allowed[row] != 0, ends[row + 1], static_cast<BatchRow>(row));
    }
}

// Of the ends that the quantifier allows, takes the one that it prefers among those at which the next step
// can begin.
void RunBatch::ChooseEnds(BatchRow size, Step& step) {
    BatchRow* __restrict ends = step.ends.data();
    const BatchRow min = step.min;
    const BatchRow max = step.max;
    const bool greedy = step.greedy;
    const auto choose = [=](auto nearest_to) {
        for (size_t row = 0; row <= size; ++row) {
            const BatchRow low = static_cast<BatchRow>(row) + min;
            const BatchRow high = std::min(ends[row], static_cast<BatchRow>(row) + max);
            const BatchRow end = nearest_to(Choose(greedy, high, std::min(low, size)));
            ends[row] = Choose(end >= low, Choose(end <= high, end, kNoEnd), kNoEnd);
        }
    };
    if (&step == &steps_.back()) {
        choose([](BatchRow end) { return end; });
        return;
    }
    nearest_ends_.resize(size + 1);
    BatchRow* nearest = nearest_ends_.data();
    const BatchRow* next_ends = (&step + 1)->ends.data();
    for (BatchRow i = 0, end = kNoEnd; i <= size; ++i) {
        const BatchRow row = greedy ? i : size - i;
        nearest[row] = end = Choose(next_ends[row] != kNoEnd, row, end);
    }
    choose([=](BatchRow end) { return nearest[end]; });
}

void RunBatch::ListMatches(const Context& context) {
    MatchBatch& matches = context.matches;
    matches.rows.resize(steps_.size() + 1);
    matches.rows[0].clear();
    const BatchRow* first_ends = steps_[0].ends.data();
    const BatchRow size = context.rows.starts;
    for (BatchRow row = 0; row < size;) {
        if (first_ends[row] == kNoEnd) {
            ++row;
            continue;
        }
        matches.rows[0].push_back(row);
        for (size_t step = 0; step < steps_.size() && skips_past_match_; ++step) {
            row = steps_[step].ends[row];
        }
        row += skips_past_match_ ? 0 : 1;
    }
    const size_t count = matches.rows[0].size();
    for (size_t step = 0; step < steps_.size(); ++step) {
        matches.rows[step + 1].resize(count);
        for (size_t path = 0; path < count; ++path) {
            matches.rows[step + 1][path] = steps_[step].ends[matches.rows[step][path]];
            context.reached[steps_[step].variable] += matches.rows[step + 1][path] - matches.rows[step][path];
        }
    }
    matches.paths.resize(count);
    std::iota(matches.paths.begin(), matches.paths.end(), 0);
    matches.lengths.assign(count, steps_.size());
}

}  // namespace acer
