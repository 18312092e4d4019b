#include "pattern/batch/chain_batch.h"

#include <bit>
#include <numeric>

namespace acer {
namespace {

// The rows that may be tried in vain for each start, on average. The Matcher remembers failures, and finds
// the rows for an equality by hash, so past these it is the faster.
constexpr int64_t kTriesPerStart = 512;
constexpr int64_t kTriesPerStartWithEquality = 32;
constexpr int64_t kFewestStartsCounted = 256;
constexpr size_t kTriesAtOnce = 1024;

constexpr BatchRow kNone = UINT32_MAX;

// For each four steps of a chain, and each set of ends among them: the lengths of those matches.
constexpr int kEndsAtOnce = 4;
struct EndList {
    std::array<uint8_t, kEndsAtOnce> lengths;
    uint32_t count;
};
constexpr auto kEndLists = [] {
    std::array<std::array<EndList, 1 << kEndsAtOnce>, Chain::kMostSteps / kEndsAtOnce> lists{};
    for (int step = 0; step < Chain::kMostSteps; ++step) {
        for (uint32_t ends = 0; EndList & list : lists[step / kEndsAtOnce]) {
            if ((ends++ >> step % kEndsAtOnce & 1) != 0) {
                list.lengths[list.count++] = static_cast<uint8_t>(step + 1);
            }
        }
    }
    return lists;
}();

// Keeps the elements that are accepted, without a branch.
template <typename Accepts>
void KeepWhere(RawVector<uint32_t>& list, Accepts accepts) {
    uint32_t* next = list.data();
    for (const uint32_t element : list) {
        *next = element;
        next += accepts(element) ? 1 : 0;
    }
    list.resize(next - list.data());
}

// A copy of what the test needs, which a loop can keep in registers.
struct WindowTest {
    explicit WindowTest(const RowBatch& rows)
        : partitions(rows.partitions.data()), times(rows.times.data()), outside(rows.outside) {}

    bool MayShare(BatchRow first, BatchRow later) const {
        return static_cast<bool>(static_cast<int>(partitions[first] == partitions[later]) &
                                 static_cast<int>(times[later] - times[first] <= outside));
    }

    const uint32_t* partitions;
    const uint64_t* times;
    uint64_t outside;
};

}  // namespace

std::unique_ptr<BatchMatcher> ChainBatch::Create(const MatchPlan& plan) {
    const std::optional<Chain> chain = Chain::Of(plan);
    // Of the longest matches the winner has the earliest rows, if any row can stand in for a later one.
    const auto reads_history = [](const std::vector<Check>& checks) {
        return std::ranges::any_of(checks, &Check::on_history);
    };
    const bool serves =
        chain && (plan.pattern.strategy == Strategy::kNextMatch ||
                  (plan.seeks_longest
                       ? !chain->has_negation() && std::ranges::none_of(plan.conditions.checks, reads_history)
                       : chain->has_one_end()));
    return serves ? std::make_unique<ChainBatch>(plan, *chain) : nullptr;
}

ChainBatch::ChainBatch(const MatchPlan& plan, const Chain& chain)
    : chain_(chain),
      takes_any_(plan.pattern.strategy == Strategy::kAnyMatch && !plan.seeks_longest),
      seeks_longest_(plan.seeks_longest),
      tries_per_start_(kTriesPerStart),
      next_(plan.pattern.variables.size()) {
    for (int step = 0; step < chain.length; ++step) {
        variables_.push_back(chain.variables[step]);
        steps_.push_back({MakeSearch(plan, step, chain.variables[step]),
                          MakeSearch(plan, step, chain.negated_before[step]),
                          MakeSearch(plan, step + 1, chain.negated_at_end[step])});
    }
}

ChainBatch::Search ChainBatch::MakeSearch(const MatchPlan& plan, int steps, VariableId variable) {
    if (variable == Chain::kNone) {
        return {};
    }
    if (steps > 0 && std::ranges::count(sought_, variable) == 0) {
        sought_.push_back(variable);
    }
    for (const Check& check : plan.conditions.checks[variable]) {
        tries_per_start_ = check.equalities.empty() ? tries_per_start_ : kTriesPerStartWithEquality;
    }
    return {steps, variable, AddTrial(plan, {steps, variable})};
}

BatchMatcher::Outcome ChainBatch::Match(const Context& context) {
    context_ = &context;
    failure_ = Outcome::kLeftToMatcher;
    tries_left_ = tries_per_start_ * std::max<int64_t>(context.rows.starts, kFewestStartsCounted);
    context.matches.rows.resize(chain_.length);
    LinkCandidates();
    std::array<int64_t, Chain::kMostSteps> reached{};
    for (int step = 0; step < chain_.length; ++step) {
        if (!(step == 0 ? Start() : takes_any_ ? TakeAllRows(step) : TakeFirstRows(step))) {
            return failure_;
        }
        reached[step] = std::ssize(live_);
        if ((chain_.ends >> step & 1) != 0 && !NoteEnds(step)) {
            return failure_;
        }
    }
    ListMatches();
    for (int step = 0; step < chain_.length; ++step) {
        context.reached[chain_.variables[step]] += reached[step];
    }
    return Outcome::kDone;
}

// A row with no later candidate gets the element past the batch, and so does that.
void ChainBatch::LinkCandidates() {
    const BatchRow size = context_->rows.size;
    const uint64_t* masks = context_->rows.masks.data();
    for (const VariableId variable : sought_) {
        next_[variable].resize(size + 1);
        BatchRow* next = next_[variable].data();
        for (size_t row = 0; row < size; ++row) {
            next[row] =
                static_cast<BatchRow>(row + 1) | (static_cast<BatchRow>(masks[row + 1] >> variable & 1) - 1);
        }
        BatchRow later = next[size] = size;
        for (size_t row = size; row-- > 0;) {
            next[row] = later = std::min(next[row], later);
        }
    }
}

bool ChainBatch::Start() {
    const uint64_t* masks = context_->rows.masks.data();
    const VariableId first = chain_.variables[0];
    RawVector<BatchRow>& starts = context_->matches.rows[0];
    ListWhere(context_->rows.starts, starts, [=](BatchRow row) { return (masks[row] >> first & 1) != 0; });
    if (chain_.shortest > 1 && (takes_any_ || !trials().empty())) {
        DropHopelessStarts();
    }
    if (const std::optional<size_t> trial = steps_[0].own.trial) {
        passes_.resize(starts.size());
        if (!context_->evaluator.Test(*trial, starts, nullptr, passes_.data())) {
            return false;
        }
        KeepWhere(starts, [passes = passes_.data()](BatchRow) mutable { return *passes++ != 0; });
    }
    live_.resize(starts.size());
    std::iota(live_.begin(), live_.end(), 0);
    ends_.assign(starts.size(), 0);
    return true;
}

// Those whose windows lack the candidates for a match, whatever the terms say.
void ChainBatch::DropHopelessStarts() {
    std::array<const BatchRow*, Chain::kMostSteps> nexts{};
    for (int step = 1; step < chain_.shortest; ++step) {
        nexts[step] = next_[chain_.variables[step]].data();
    }
    KeepWhere(context_->matches.rows[0],
              [&nexts, window = WindowTest(context_->rows), shortest = chain_.shortest](BatchRow start) {
                  BatchRow row = start;
                  for (int step = 1; step < shortest; ++step) {
                      row = nexts[step][row];
                  }
                  return window.MayShare(start, row);
              });
}

bool ChainBatch::TakeFirstRows(int step) {
    RawVector<BatchRow>& rows = context_->matches.rows[step];
    if (!FindFirst(steps_[step].own, rows)) {
        return false;
    }
    KeepWhere(live_, [found = rows.data()](uint32_t path) { return found[path] != kNone; });
    if (steps_[step].barrier.variable == Chain::kNone) {
        return true;
    }
    if (!FindFirst(steps_[step].barrier, limits_)) {
        return false;
    }
    KeepWhere(live_, [&](uint32_t path) { return rows[path] <= limits_[path]; });
    return true;
}

// Replaces the paths by their extensions, which come in the order of their rows.
bool ChainBatch::TakeAllRows(int step) {
    const Search& search = steps_[step].own;
    const bool has_barrier = steps_[step].barrier.variable != Chain::kNone;
    if (has_barrier && !FindFirst(steps_[step].barrier, limits_)) {
        return false;
    }
    std::vector<RawVector<BatchRow>>& rows = context_->matches.rows;
    const BatchRow* next = next_[search.variable].data();
    const WindowTest window(context_->rows);
    rows[step].clear();
    parents_.clear();
    size_t tries = 0;
    const auto extend = [&] {
        try_paths_.resize(tries);
        try_rows_.resize(std::exchange(tries, 0));
        return ExtendByTries(search);
    };
    try_paths_.resize(kTriesAtOnce);
    try_rows_.resize(kTriesAtOnce);
    for (const uint32_t path : live_) {
        const BatchRow start = rows[0][path];
        const BatchRow limit = has_barrier ? limits_[path] : kNone;
        for (BatchRow row = next[rows[step - 1][path]]; row <= limit && window.MayShare(start, row);
             row = next[row]) {
            try_paths_[tries] = path;
            try_rows_[tries] = row;
            if (++tries == kTriesAtOnce && !extend()) {
                return false;
            }
        }
    }
    if (!extend()) {
        return false;
    }
    found_.resize(parents_.size());
    for (int earlier = 0; earlier < step; ++earlier) {
        std::ranges::transform(parents_, found_.begin(), [&](uint32_t path) { return rows[earlier][path]; });
        rows[earlier] = found_;
    }
    live_.resize(parents_.size());
    std::iota(live_.begin(), live_.end(), 0);
    return true;
}

// Leaves room for the next tries.
bool ChainBatch::ExtendByTries(const Search& search) {
    if (context_->rows.inside != context_->rows.outside) {
        KeepTriesInWindow();
    }
    if (!TestTries(search)) {
        return false;
    }
    RawVector<BatchRow>& rows = context_->matches.rows[search.steps];
    const size_t before = rows.size();
    rows.resize(before + try_rows_.size());
    parents_.resize(rows.size());
    size_t count = before;
    for (size_t i = 0; i < try_rows_.size(); ++i) {
        rows[count] = try_rows_[i];
        parents_[count] = try_paths_[i];
        count += passes_[i];
    }
    rows.resize(count);
    parents_.resize(count);
    // A try that ends in a match is not in vain.
    tries_left_ += search.steps + 1 == chain_.length && chain_.negated_at_end[search.steps] == Chain::kNone
                       ? static_cast<int64_t>(count - before)
                       : 0;
    try_paths_.resize(kTriesAtOnce);
    try_rows_.resize(kTriesAtOnce);
    failure_ = count > context_->most_paths ? Outcome::kTooManyPaths : failure_;
    return count <= context_->most_paths;
}

// With one end, the live paths are the matches. With several, each path notes at which it is one.
bool ChainBatch::NoteEnds(int step) {
    const bool is_negated = steps_[step].forbidden.variable != Chain::kNone;
    if (is_negated && !FindFirst(steps_[step].forbidden, found_)) {
        return false;
    }
    if (!chain_.has_one_end()) {
        for (const uint32_t path : live_) {
            ends_[path] |= (!is_negated || found_[path] == kNone ? 1U : 0U) << step;
        }
    } else if (is_negated) {
        KeepWhere(live_, [found = found_.data()](uint32_t path) { return found[path] == kNone; });
    }
    return true;
}

void ChainBatch::ListMatches() {
    MatchBatch& matches = context_->matches;
    if (chain_.has_one_end()) {
        std::swap(matches.paths, live_);
        matches.lengths.assign(matches.size(), chain_.length);
        return;
    }
    if (seeks_longest_) {
        ListWhere(ends_.size(), matches.paths,
                  [ends = ends_.data()](uint32_t path) { return ends[path] != 0; });
        matches.lengths.resize(matches.size());
        std::ranges::transform(matches.paths, matches.lengths.begin(),
                               [&](uint32_t path) { return std::bit_width(ends_[path]); });
        return;
    }
    // Four ends are written at a time, of which only those that the path has are kept.
    matches.paths.resize(ends_.size() * std::popcount(chain_.ends) + kEndsAtOnce);
    matches.lengths.resize(matches.size());
    uint32_t* paths = matches.paths.data();
    uint8_t* lengths = matches.lengths.data();
    const int longest = chain_.length;
    size_t count = 0;
    for (uint32_t path = 0; const uint32_t ends : ends_) {
        for (int first = 0; first < longest; first += kEndsAtOnce) {
            const EndList& list = kEndLists[first / kEndsAtOnce][(ends >> first) % (1U << kEndsAtOnce)];
            std::fill_n(paths + count, kEndsAtOnce, path);
            std::memcpy(lengths + count, list.lengths.data(), kEndsAtOnce);
            count += list.count;
        }
        ++path;
    }
    matches.paths.resize(count);
    matches.lengths.resize(count);
}

// Gives each live path the first row in its window that the search accepts, or kNone. In each round, all the
// paths that still lack one try their next candidate.
bool ChainBatch::FindFirst(const Search& search, RawVector<BatchRow>& found) {
    const std::vector<RawVector<BatchRow>>& rows = context_->matches.rows;
    const BatchRow* next = next_[search.variable].data();
    const BatchRow* starts = rows[0].data();
    const BatchRow* latest = rows[search.steps - 1].data();
    found.resize(rows[0].size());
    if (!search.trial && context_->rows.inside == context_->rows.outside) {
        const WindowTest window(context_->rows);
        for (const uint32_t path : live_) {
            const BatchRow row = next[latest[path]];
            found[path] = row | (static_cast<BatchRow>(window.MayShare(starts[path], row)) - 1);
        }
        return true;
    }
    try_paths_ = live_;
    try_rows_.resize(live_.size());
    for (size_t i = 0; i < live_.size(); ++i) {
        try_rows_[i] = next[latest[live_[i]]];
        found[live_[i]] = kNone;
    }
    for (KeepTriesInWindow(); !try_rows_.empty(); KeepTriesInWindow()) {
        if (!TestTries(search)) {
            return false;
        }
        size_t failed = 0;
        for (size_t i = 0; i < try_rows_.size(); ++i) {
            const uint32_t passes = passes_[i];
            found[try_paths_[i]] = try_rows_[i] | (passes - 1);
            try_paths_[failed] = try_paths_[i];
            try_rows_[failed] = next[try_rows_[i]];
            failed += 1 - passes;
        }
        try_paths_.resize(failed);
        try_rows_.resize(failed);
    }
    return true;
}

void ChainBatch::KeepTriesInWindow() {
    const BatchRow* starts = context_->matches.rows[0].data();
    const auto keep_where = [&](auto accepts) {
        size_t kept = 0;
        for (size_t i = 0; i < try_rows_.size(); ++i) {
            const uint32_t path = try_paths_[kept] = try_paths_[i];
            const BatchRow row = try_rows_[kept] = try_rows_[i];
            kept += accepts(starts[path], row) ? 1 : 0;
        }
        try_paths_.resize(kept);
        try_rows_.resize(kept);
    };
    const RowBatch& rows = context_->rows;
    keep_where(
        [window = WindowTest(rows)](BatchRow start, BatchRow row) { return window.MayShare(start, row); });
    if (rows.inside != rows.outside) {
        keep_where([&](BatchRow start, BatchRow row) {
            return rows.times[row] - rows.times[start] <= rows.inside ||
                   context_->evaluator.ShareWindow(start, row);
        });
    }
}

bool ChainBatch::TestTries(const Search& search) {
    host::PollInterrupts();
    tries_left_ -= std::ssize(try_rows_);
    passes_.assign(try_rows_.size(), 1);
    return tries_left_ >= 0 && (!search.trial || context_->evaluator.Test(*search.trial, try_rows_,
                                                                          try_paths_.data(), passes_.data()));
}

}  // namespace acer
