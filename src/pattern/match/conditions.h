// Describes DEFINE to the matchers: its AND-ed terms by number, and what each depends on. An Evaluator
// computes their values. Single-row terms do not appear, because Partition::Mask() already has their results.
// "History" means the rows that a partial match has taken so far.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/vector.h"
#include "pattern/match/match.h"

namespace acer {

using TermId = int;
using EqualityId = int;
using LimitId = int;

// A term, as part of one variable's condition.
struct Check {
    TermId term = 0;
    bool on_history = false;  // the term depends on the match so far, not only on the row
    // Under SKIP TILL, a term between variables applies once each of these sets has a row.
    std::vector<SetId> awaits = {};
    // Where the term equates a function of the row with one of the history, so that a hash finds its rows.
    std::vector<EqualityId> equalities = {};
    // The term can raise an error, and applies sooner than a term written before it that may be its guard.
    bool tentative = false;
    // The term reads only the history, so what it says of one row it says of all.
    bool ignores_row = false;
    // Where the term bounds the row's time by the history, as B.ts > A.ts + 1000 does: in the rows' order,
    // from below and from above.
    std::vector<LimitId> lower_limits = {};
    std::vector<LimitId> upper_limits = {};
};

// A term between variables that applies at the end, if its own variable is bound and another is not.
struct FinalCheck {
    TermId term = 0;
    SetId owner = 0;
    std::vector<SetId> others;
};

// In a watch, a trailing NOT is passed only if this term says that no more rows of `variable` can arrive.
struct ClosingCheck {
    TermId term = 0;
    VariableId variable = 0;
};

// A part of the history that some term reads. Partial matches that agree in all such parts have the same
// future, which is what lets a matcher explore only one of them.
struct HistoryRead {
    enum class Kind : uint8_t {
        kNth,        // the set's row number `count`, from 0
        kLatest,     // the set's last `count` rows
        kCount,      // how many rows the set has, up to `count`
        kAggregate,  // aggregate number `count`, over the set
        kMatchNumber,
        kEverything,
    };

    // A change that can only help the term to hold.
    enum class Favours : uint8_t { kNothing, kEarlierRow, kMoreRows };

    Kind kind = Kind::kEverything;
    SetId set = kAllRows;
    int64_t count = 0;
    VariableSet readers = {};  // the variables in whose conditions it is read
    bool read_at_end = false;
    Favours favours = Favours::kNothing;
    // If only some values of the rows are read, and not their places: those, for Evaluator::DescribeRow().
    std::optional<std::vector<int>> columns = {};
    // If the term only asks that its reader's row lie far enough past this one: the set of the reader's rows.
    std::optional<SetId> after_least_gap = {};

    // Whether a partial match can still come to it. `future` has the variables that may yet come.
    bool IsLive(const VariableSet& future) const { return read_at_end || (readers & future).any(); }
};

struct Conditions {
    std::vector<VariableSet> sets;           // by SetId
    std::vector<std::vector<Check>> checks;  // by variable, in the order written
    std::vector<FinalCheck> final_checks;
    std::vector<ClosingCheck> closing_checks;
    std::vector<HistoryRead> reads;

    bool Has(SetId set, VariableId variable) const { return set == kAllRows || sets[set][variable]; }
    SetId AddSet(const VariableSet& members) {
        const auto found = std::ranges::find(sets, members);
        const auto id = static_cast<SetId>(found - sets.begin());
        if (found == sets.end()) {
            sets.push_back(members);
        }
        return id;
    }
};

class Evaluator {
public:
    virtual ~Evaluator() = default;

    // `row` is the one on trial. If the term is on history and its variable is not negated, it is also
    // the last row of the match.
    virtual bool Test(TermId term, Row row) = 0;
    // For a term that is not on history: how far from `from` on the loaded rows are sure to meet it, up to
    // `until`. It may stop anywhere sooner, and raises no error.
    virtual Row SkipRowsMeeting(TermId /*term*/, Row from, Row /*until*/) { return from; }
    // Test() for a tentative check: returns none instead of raising an error. The row is then "in doubt": the
    // search goes on both with and without it, and the evaluator raises the error if a match has it.
    virtual std::optional<bool> Attempt(TermId term, Row row) { return Test(term, row); }
    // The hash of one side of an equality, or none for null, which equals nothing.
    virtual std::optional<uint32_t> HashRow(EqualityId equality, Row row) = 0;
    virtual std::optional<uint32_t> HashHistory(EqualityId equality) = 0;
    // Appends words that determine the aggregate's state over the match, or returns false if it cannot.
    virtual bool DescribeAggregate(int aggregate, Vector<uint64_t>& words) = 0;
    // The same for some values of a row.
    virtual bool DescribeRow(Row /*row*/, std::span<const int> /*columns*/, Vector<uint64_t>& /*words*/) {
        return false;
    }
    // Whether the row is sure not to work against a term that favours more rows in the aggregate.
    virtual bool OnlyHelps(int /*aggregate*/, Row /*row*/) { return false; }
    // Whether the row may have no time and yet come before rows that have one, so that no term favours it.
    virtual bool LacksTime(Row /*row*/) { return false; }

    // Of the rows in [from, end), the first that is not before a lower limit, or the first that is past an
    // upper one; else `end`, or the end of the partition. A few rows beyond a limit may count as within it.
    // In a contiguous pattern, `from` must be on trial, as the last row of the match.
    virtual Row FindLimit(LimitId limit, Row from, Row end) = 0;
};

}  // namespace acer
