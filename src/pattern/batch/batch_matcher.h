// A BatchMatcher finds at once all the matches that start in a few thousand rows, across their partitions.
// Where a Matcher follows one partial match at a time, it takes one step for all of them, in loops that
// seldom branch on the data. It serves only simple patterns, and may leave any batch to the Matcher, which is
// its reference: see matcher_test.cpp and test/batches.
#pragma once

#include <span>

#include "pattern/match/matcher.h"

namespace acer {

// A row's place in its batch.
using BatchRow = uint32_t;

// Consecutive rows in match order. The vectors have one more element, of a partition of its own.
struct RowBatch {
    BatchRow size = 0;
    BatchRow starts = 0;  // so many of the first rows have all that their matches can reach in the batch
    RawVector<uint64_t> masks;       // as Partition::Mask()
    RawVector<uint32_t> partitions;  // numbers that never decrease
    RawVector<uint64_t> times;       // all zero if there is no window
    // Of one partition, rows whose times differ by at most `inside` share a window, and none that differ by
    // more than `outside` do.
    uint64_t inside = 0;
    uint64_t outside = 0;
};

// The matches, in order. Each is the first few steps of a path.
struct MatchBatch {
    size_t size() const { return paths.size(); }

    // By step and path: the step's row. Where steps take runs, that is its first, and a further step says
    // where the last run ends.
    std::vector<RawVector<BatchRow>> rows;
    RawVector<uint32_t> paths;
    RawVector<uint8_t> lengths;  // in steps
};

// The test of a variable's terms on a row, for a path that has so many steps.
struct Trial {
    int steps;
    VariableId variable;
};

class BatchEvaluator {
public:
    virtual ~BatchEvaluator() = default;

    // Sets a flag for each row that passes trial number `trial`, as the next of the path that stands at the
    // same place in `paths`. Returns false if that takes the Evaluator, as where a term may raise an error.
    virtual bool Test(size_t trial, std::span<const BatchRow> rows, const uint32_t* paths,
                      uint8_t* passes) = 0;
    // For two rows of which the RowBatch's limits cannot tell.
    virtual bool ShareWindow(BatchRow first, BatchRow later) = 0;
};

class BatchMatcher {
public:
    enum class Outcome : uint8_t {
        kDone,
        kTooManyPaths,  // fewer starts may do
        kLeftToMatcher,
    };
    struct Context {
        const RowBatch& rows;
        MatchBatch& matches;
        BatchEvaluator& evaluator;
        std::vector<int64_t>& reached;  // as in MatchContext; counted only if the outcome is kDone
        size_t most_paths;
    };

    virtual ~BatchMatcher() = default;

    // By step.
    const std::vector<VariableId>& variables() const { return variables_; }
    // Those whose variables have terms.
    const std::vector<Trial>& trials() const { return trials_; }
    // Whether a step takes any number of adjacent rows, instead of one. Trials then have no paths.
    virtual bool takes_runs() const = 0;
    virtual Outcome Match(const Context& context) = 0;

protected:
    // Returns its number; none if the variable has no terms.
    std::optional<size_t> AddTrial(const MatchPlan& plan, Trial trial) {
        if (plan.conditions.checks[trial.variable].empty()) {
            return std::nullopt;
        }
        trials_.push_back(trial);
        return trials_.size() - 1;
    }

    std::vector<VariableId> variables_;

private:
    std::vector<Trial> trials_;
};

}  // namespace acer
