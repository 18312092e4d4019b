// A place where a rule waits for time to pass: a pattern that can end in NOT, or a comparison with now(). All
// of it lives in CurrentMemoryContext.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace acer {

// A value that can be noted where a rule waits, to tell later which events it was waiting for.
struct Mark {
    Expr* value;
    const Expr* column;  // the same, as ties know it
};

// A negated variable that can end a match.
struct OpenGap {
    const char* variable;
    Expr* last_time;  // at which one of its rows can lie, on the axis
};

struct Wait {
    bool is_window() const { return comparison == nullptr; }

    Query* query;        // whose own expressions hold it
    const List* around;  // the queries that this lies in, from the outermost
    Oid type;            // of the time that it goes by; no domain
    List* marks = NIL;

    // A pattern has these.
    Expr* time = nullptr;  // over its source's columns
    List* gaps = NIL;      // OpenGaps

    // A comparison can change its answer only where `reading`, on the axis and less `shift`, reaches or
    // passes `moment`.
    OpExpr* comparison = nullptr;
    Expr* moment = nullptr;   // the part of it that depends on the rows
    Expr* reading = nullptr;  // of type `type`; now() is parameter 1 in it
    double shift = 0;
    // If the side that has now() depends on the rows too: that side, which keeps pace with the clock, and the
    // interval that it adds to now(), if any. `reading` is then now() itself.
    Expr* moving_side = nullptr;
    Expr* lag = nullptr;
    bool is_local = false;  // that side reads now() as a local time
    bool expires = false;   // it is a term of WHERE that, once false, stays so
};

}  // namespace acer
