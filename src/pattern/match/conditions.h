// Describes DEFINE to the matchers: its AND-ed terms by number, and what each depends on. An Evaluator
// computes their values. Single-row terms do not appear, because Partition::Mask() already has their results.
// "History" means the rows that a partial match has taken so far.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/vector.h"
#include "pattern/match/match.h"

namespace acer {

using TermId = int;
using EqualityId = int;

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

    Kind kind = Kind::kEverything;
    SetId set = kAllRows;
    int64_t count = 0;
    VariableSet readers = {};  // the variables in whose conditions it is read
    bool read_at_end = false;
};

struct Conditions {
    std::vector<VariableSet> sets;           // by SetId
    std::vector<std::vector<Check>> checks;  // by variable, in the order written
    std::vector<FinalCheck> final_checks;
    std::vector<ClosingCheck> closing_checks;
    std::vector<HistoryRead> reads;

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
};

}  // namespace acer
