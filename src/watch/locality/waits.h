// The places where a rule waits for time to pass: a pattern that can end in NOT, and a comparison with now().
// A watch makes each of them go by its clock, and say when it will give another answer; see due_notes.h.
//
// All of it lives in CurrentMemoryContext, and may raise a server error.
#pragma once

#include <span>

#include "watch/locality/wait.h"

extern "C" {
#include "datatype/timestamp.h"
}

namespace acer {

// Those of a rewritten statement, always in the same order. Throws server errors.
List* FindWaits(Query* statement);

// A hash of which times it goes by.
uint64_t IdentityOf(const Wait& wait);

// For a pattern: a new query that gives the time of each row of its source, at least from `least` on, that
// meets the condition, if there is one. Null if there can be no such query.
Query* TimesOfSource(const Wait& wait, double least, Expr* condition);

// These change the statement.
// Puts a parameter in the place of now().
void HideNow(Wait& wait);
// Makes it go by the clock, and note the marks of these numbers.
void PutOnClock(Wait& wait, int number, std::span<const AttrNumber> marks, TimestampTz now);

}  // namespace acer
