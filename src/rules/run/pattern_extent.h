// Bounds the source rows that can affect one output row of a MATCH_RECOGNIZE, by key and by time.
#pragma once

#include "lowered/markers.h"

namespace acer {

struct SimplifiedPattern {
    FuncExpr* recognize = nullptr;  // null if the query is no pattern
    List* outputs = NIL;
};

// A query's pattern, simplified as the planner would. May raise a server error.
SimplifiedPattern SimplifiedPatternOf(const Query* query);

// Allocated in CurrentMemoryContext.
struct PatternExtent {
    // Null if the query is no pattern. With `as_if_independent`, its window counts even where one match
    // decides where the next may start. Throws server errors.
    static const PatternExtent* Of(const Query* query, bool as_if_independent = false);

    // Whether the pick finds a source row for every output row. May raise a server error.
    bool AlwaysHasRow(const Pick& pick) const;

    // Whether the picked row is always the earliest of the rows that matter.
    bool IsEarliest(const Pick& pick) const;

    List* outputs = NIL;  // the query's, simplified
    // Only rows that agree with a picked source row in these expressions matter, ...
    List* keys = NIL;
    // ... and, unless `time` is null, whose time is within `span` of that row's, in the time's own unit.
    Expr* time = nullptr;
    double span = 0;
    const char* why_no_time = nullptr;
    List* sure_variables = NIL;    // the names that have a row in every output
    const char* opener = nullptr;  // the variable that has the earliest row, if one always does
    bool opener_repeats = false;
    bool starts_with_match = false;  // no row that matters is earlier than the match
};

}  // namespace acer
