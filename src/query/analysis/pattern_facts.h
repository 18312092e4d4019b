// PatternFacts is what the planner needs to know of a clause: which rows can matter to a match, and how far
// from each other they lie. It has no destructor, so the planner's code can hold it while it calls the
// server.
#pragma once

#include <cmath>
#include <span>

#include "query/analysis/analysis.h"

namespace acer {

struct VariableFacts {
    const char* label;
    List* terms;        // its single-row terms, over the source's columns
    List* safe_terms;   // those that raise no error, and so can be tested on any row of any table
    int other_terms;    // how many are left to the matcher
    bool is_required;   // every match has a row of it
    bool is_candidate;  // it is one of Analysis::candidate_variables

    // An anchor is a required variable with safe terms. Of the rows that meet those, every match has
    // `fewest_rows`, and they may be sure to include its first row or its last.
    bool is_anchor() const { return is_required && safe_terms != NIL; }
    int fewest_rows;
    bool opens;
    bool closes;
};

struct PatternFacts {
    // Allocates in CurrentMemoryContext. Throws server errors.
    static const PatternFacts* Of(const Query* query, FuncExpr* recognize, List* outputs);

    // Whether the value is always that of the first row of the match, or null.
    bool IsFirstRow(const Pick& pick) const;

    std::span<VariableFacts> variables;  // empty if there are more than kMaskBits
    List* keys;                          // of PARTITION BY
    SortKey time;                        // the first key of ORDER BY; its value is null if there is none
    List* order_keys;                    // all of its keys
    bool is_ascending;                   // each of those, with nulls last
    bool has_safe_keys;                  // neither `keys` nor `time` can raise an error
    List* window_times;                  // the expressions on which the clause has a window
    List* matched_values;                // all that is read from a row once it has its variables' bits
    List* searched_values;               // those less the outputs and the later keys of ORDER BY

    Strategy strategy;
    Output output;
    Resume resume;
    bool prefers_longest;
    bool is_chain;  // set only if some term is left to the matcher
    bool is_uncertain;
    bool is_numbered;
    bool has_edges;                         // ^ or $
    bool matches_are_independent;           // of each other
    bool needs_only_candidates;             // a row that no candidate variable can take makes no difference
    const char* why_partitions_stay_whole;  // see Analysis
    const char* sole_opener;  // the name of the variable that has the first row, if one always does
    bool opener_repeats;

    double span;      // the most that a match's times differ, in their unit; infinite if there is no window
    bool has_width;   // WITHIN, under which no match has a row without a time
    int64_t longest;  // the most rows that a match has, or kUnbounded
    bool looks_before_match;
    bool looks_after_match;
    int64_t rows_behind;  // how far PREV reaches
    int64_t rows_ahead;   // and NEXT

    // A plan may run under other settings than it was made with. Those can change the length of a day, and
    // the value of a stable function; and with them `span`, and whether the window implies a gap's own bound.
    bool span_has_days;
    bool span_may_change;
    bool gaps_may_come_back;  // the rows of gaps are left out now, but may be needed then
};

}  // namespace acer
