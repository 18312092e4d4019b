#include "query/exec/batch_run.h"

#include "pattern/batch/chain_batch.h"
#include "pattern/batch/run_batch.h"

namespace acer {
namespace {

// A batch of this size stays in the processor's caches. It grows only to hold a partition or a window.
constexpr size_t kUsualRows = 2048;
constexpr size_t kMostRows = size_t{1} << 18;
// Of acer.max_memory, for each row and each path that a batch may have. They take about a quarter of this.
constexpr size_t kMemoryPerRow = 2048;
constexpr size_t kFewestStarts = 16;
// The work on a batch that fails is wasted, and the next is likely to fail too.
constexpr int64_t kMostBatchesLeft = 64;

}  // namespace

std::unique_ptr<BatchRun> BatchRun::Create(const Context& context) {
    const Analysis& analysis = context.analysis;
    const MatchPlan& plan = analysis.plan;
    if (plan.pattern.output != Output::kOneRow || plan.numbered ||
        plan.pattern.variable_count() > kMaskBits ||
        (plan.windowed && (analysis.order_by.empty() || !analysis.windows[0].limits()))) {
        return nullptr;
    }
    std::unique_ptr<BatchMatcher> matcher =
        plan.skips_rows() ? ChainBatch::Create(plan) : RunBatch::Create(plan);
    if (matcher == nullptr) {
        return nullptr;
    }
    auto run = std::make_unique<BatchRun>(context, std::move(matcher));
    return run->terms_.Prepare(context.clause, plan.conditions, *run->matcher_) &&
                   run->output_.Prepare(context.clause, plan.conditions, *run->matcher_)
               ? std::move(run)
               : nullptr;
}

BatchRun::BatchRun(const Context& context, std::unique_ptr<BatchMatcher> matcher)
    : context_(context),
      window_(context.analysis.plan.windowed ? context.analysis.windows.data() : nullptr),
      most_rows_(std::min(kMostRows, query_settings.memory_limit() / kMemoryPerRow)),
      matcher_(std::move(matcher)),
      batch_{context.source.format()},
      terms_(batch_, window_),
      output_(batch_, context.expressions, context.clause.drops_duplicates),
      most_starts_(most_rows_) {
    if (window_ != nullptr) {
        const MatchWindow::Limits limits = window_->limits().value_or(MatchWindow::Limits{});
        batch_.rows.inside = limits.inside;
        batch_.rows.outside = limits.outside;
    }
}

bool BatchRun::Next(Datum* values, bool* nulls) {
    while (!output_.Next(values, nulls)) {
        has_ended_ |= is_last_of_slice_;
        if (has_ended_ || context_.source.rows_passed() < left_until_) {
            return false;
        }
        output_.StartBatch();
        if (MatchNextBatch()) {
            batches_to_leave_ = 1;
            continue;
        }
        batch_.matches.paths.clear();
        is_last_of_slice_ = false;
        left_until_ = context_.source.rows_passed() + batches_to_leave_ * static_cast<int64_t>(kUsualRows);
        batches_to_leave_ = std::min(2 * batches_to_leave_, kMostBatchesLeft);
    }
    return true;
}

// The batch's rows stay in place until the source is read again.
bool BatchRun::MatchNextBatch() {
    if (!ReadBatch()) {
        return false;
    }
    RowBatch& rows = batch_.rows;
    const BatchRow complete = rows.starts;
    for (;;) {
        // Runs are found in whole partitions, and make no more paths than there are rows.
        rows.starts = matcher_->takes_runs() ? complete : std::min<BatchRow>(complete, most_starts_);
        KeepToSlice();
        const BatchMatcher::Outcome outcome =
            matcher_->Match({rows, batch_.matches, terms_, context_.reached, most_rows_});
        if (outcome == BatchMatcher::Outcome::kDone) {
            most_starts_ = std::min(most_starts_ + most_starts_ / 16 + 1, most_rows_);
            context_.source.Skip(rows.starts);
            rows_searched_ += rows.starts;
            return true;
        }
        if (outcome == BatchMatcher::Outcome::kLeftToMatcher || rows.starts <= kFewestStarts) {
            return false;
        }
        most_starts_ = rows.starts / 4;
    }
}

// Reads so many rows that most of them have all the rows that their matches can reach.
bool BatchRun::ReadBatch() {
    RowBatch& rows = batch_.rows;
    for (size_t wanted = std::min(kUsualRows, most_rows_);; wanted = std::min(2 * wanted, most_rows_)) {
        host::PollInterrupts();
        const std::span<const uint64_t> words = context_.source.Peek(wanted + 1);
        const size_t found = words.size() / batch_.format.words;
        batch_.words = words.data();
        has_ended_ = found == 0;
        if (has_ended_ || !DescribeRows(std::min(found, wanted))) {
            return false;
        }
        rows.starts = found <= wanted ? rows.size : CountCompleteStarts();
        if (rows.starts >= DivideUp(rows.size, wanted < most_rows_ ? 4 : 16)) {
            return true;
        }
        if (wanted == most_rows_) {
            return false;
        }
    }
}

// Returns false if there is a window, and some row has no time.
bool BatchRun::DescribeRows(size_t count) {
    RowBatch& rows = batch_.rows;
    rows.size = static_cast<BatchRow>(count);
    rows.masks.resize(count + 1);
    rows.partitions.resize(count + 1);
    rows.times.resize(count + 1);
    const uint64_t* words = batch_.words;
    const size_t row_words = batch_.format.words;
    const auto read_all = [&](PackedField field, uint64_t* __restrict values, uint64_t more_bits) {
        for (size_t row = 0; row < count; ++row) {
            values[row] = field.Read(words + row * row_words) | more_bits;
        }
        values[count] = 0;
    };
    read_all(context_.source.variables(), rows.masks.data(), ~context_.analysis.single_row_variables);
    context_.source.partition().NumberRuns(words, row_words, std::span(rows.partitions).first(count));
    rows.partitions[count] = UINT32_MAX;

    const PackedColumn time =
        window_ != nullptr ? batch_.format.columns[context_.clause.time_columns[0]] : PackedColumn{};
    if (time.is_null.mask != 0) {
        read_all(time.is_null, rows.times.data(), 0);
        if (std::ranges::max(rows.times) != 0) {
            return false;
        }
    }
    read_all(time.packed, rows.times.data(), 0);
    return true;
}

// More rows follow, so the last partition may go on.
BatchRow BatchRun::CountCompleteStarts() const {
    const RowBatch& rows = batch_.rows;
    const BatchRow last = rows.size - 1;
    const auto is_open = [&](uint64_t row) {
        return rows.partitions[row] == rows.partitions[last] &&
               rows.times[last] - rows.times[row] <= rows.outside;
    };
    return static_cast<BatchRow>(FirstWhere({0, last}, is_open).value_or(last));
}

void BatchRun::KeepToSlice() {
    RowBatch& rows = batch_.rows;
    const auto is_past_slice = [&](uint64_t row) {
        return !context_.slice->Owns(static_cast<int64_t>(rows.times[row]));
    };
    is_last_of_slice_ =
        context_.slice != nullptr && context_.slice->by_time() && is_past_slice(rows.starts - 1);
    if (is_last_of_slice_) {
        rows.starts = static_cast<BatchRow>(FirstWhere({0, rows.starts - 1}, is_past_slice).value_or(0));
    }
}

}  // namespace acer
