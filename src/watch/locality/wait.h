// A Wait is a place where a rule waits for time to pass: a pattern that can end in NOT, or a comparison with
// now(). Everything that it points to lives in CurrentMemoryContext.
#pragma once

#include "pg/runtime/server.h"

namespace acer {

// A value that is recorded when a rule has to wait, to tell later which events the wait's end can affect.
struct Mark {
    Expr* value;
    const Expr* column;  // the same value, in the form that OffsetOf() reads
};

// A negated variable that can end a match.
struct OpenGap {
    const char* variable;
    Expr* last_time;  // the last time at which a row can match the variable, on the axis
};

struct Wait {
    bool is_window() const { return comparison == nullptr; }

    Query* query;        // the query level that has the pattern or the comparison
    const List* around;  // the queries that enclose it, from the outermost
    Oid type;            // of the time that it goes by; no domain
    List* marks = NIL;

    // A pattern has these.
    Expr* time = nullptr;  // over its source's columns
    List* gaps = NIL;      // OpenGaps

    // A comparison can change its answer only where `reading`, on the axis and less `shift`, reaches or
    // passes `moment`.
    OpExpr* comparison = nullptr;
    Expr* moment = nullptr;   // the part of the comparison that depends on the rows
    Expr* reading = nullptr;  // of type `type`; now() is parameter 1 in it
    double shift = 0;
    // If the side that has now() depends on the rows too: that side, which keeps pace with the clock, and the
    // interval that it adds to now(), if any. `reading` is then now() itself.
    Expr* moving_side = nullptr;
    Expr* lag = nullptr;
    bool is_local = false;  // that side reads now() as a local time
    bool expires = false;   // the comparison is a qual of WHERE that, once false, stays so
};

}  // namespace acer
