// Matcher, the base of all matchers, finds the matches of a partition one at a time and in order. MatchPlan
// and MatchContext hold its inputs. Tested against a plain reference matcher in test/fuzz.
#pragma once

#include <cstdint>
#include <vector>

#include "base/pager.h"
#include "pattern/language/nfa.h"
#include "pattern/language/shape.h"
#include "pattern/match/conditions.h"
#include "pattern/match/match.h"
#include "pattern/match/partition.h"
#include "pattern/match/step_budget.h"

namespace acer {

// PREV or NEXT from a row of one of these variables.
struct NeighbourRead {
    VariableSet variables;
    int64_t shift;  // negative for PREV
    bool of_row_on_trial;
};

// Where PREV and NEXT lead when some of the partition's rows are supposed absent.
class Neighbours {
public:
    virtual ~Neighbours() = default;
    // Gives kNoRow past either end.
    virtual Row Shift(Row row, int64_t shift) const = 0;
};

// Everything about a clause that the matchers need and that is known before the first row.
struct MatchPlan {
    // Throws if the pattern is too large.
    explicit MatchPlan(Pattern parsed);

    // Compiles the NFA without the gaps that GapVariables() finds. Nothing may depend on their rows.
    void JumpOverGaps();
    // Call once the conditions are complete. It decides when each NOT is checked.
    void PlanNegations();
    // Whether a match's rows need not be adjacent.
    bool skips_rows() const { return pattern.strategy != Strategy::kContiguous || !greedy_gaps.empty(); }
    // The variables whose candidates the matcher seeks, for Partition's constructor.
    uint64_t SoughtVariables() const;

    Pattern pattern;
    Shape shape;
    Nfa nfa;
    Conditions conditions;
    std::vector<bool> greedy_gaps;  // by gap, after JumpOverGaps()
    // By instruction: whether a kNot can be checked as soon as its gap is known, since later rows of the
    // match change nothing in that. The others need the whole match.
    std::vector<bool> early_nots;
    bool has_late_nots = false;
    std::vector<NeighbourRead> neighbour_reads;
    SetId resume_set = kAllRows;
    bool seeks_longest;  // PREFER LONGEST, unless the standard's preference is the same
    bool windowed = false;
    bool numbered = false;  // MATCH_NUMBER() shows the order of matches
    // Which matches over uncertain rows may be reported as one.
    enum class Merging : uint8_t { kNone, kEqualOutputs, kAll } merging = Merging::kNone;
};

// What one run of a matcher works with. All of it outlives the matcher.
struct MatchContext {
    const MatchPlan& plan;
    Pager& pager;
    Pager& table_pager;  // for what is read at random, so that streaming rows do not push it out
    Partition& partition;
    Match& match;
    Evaluator& evaluator;
    StepBudget& budget;
    size_t table_bytes;             // the most for each hash table that only saves time
    std::vector<int64_t>& reached;  // by variable: how many partial matches it has extended
};

class Matcher {
public:
    enum class Found : uint8_t { kMatch, kUnmatchedRow, kNothing };

    virtual ~Matcher() = default;

    virtual void StartPartition();
    // Leaves what it finds in the context's Match. For an unmatched row, that is empty and starts at the row.
    Found Next();
    // Null if every row is present.
    virtual const Neighbours* neighbours() const { return nullptr; }

protected:
    explicit Matcher(const MatchContext& context);

    // Looks for the match, or the first match, that starts at this row.
    virtual bool FindAt(Row start) = 0;
    // Looks for another with the same start.
    virtual bool FindAnother() { return false; }
    // Where the search goes on after the context's match.
    virtual Row NextStart() const;

    MatchContext context_;

private:
    uint64_t first_variables_ = 0;  // a row that allows none of these variables starts no match
    bool skips_to_first_variables_ = false;
    Row next_start_ = 0;
    Row matched_until_ = 0;
    bool holds_match_ = false;
};

}  // namespace acer
