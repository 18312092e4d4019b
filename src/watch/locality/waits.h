// Finds where a rule depends on the time: at a trailing NOT, or in a comparison with now(). Rewrites each
// such Wait to read the watch's clock, and to record when its result will next change; see time/due_notes.h.
//
// The results live in CurrentMemoryContext. Everything here may raise a server error.
#pragma once

#include <span>

#include "watch/locality/wait.h"

extern "C" {
#include "datatype/timestamp.h"
}

namespace acer {

// The Waits of a rewritten statement, always in the same order. Throws server errors.
List* FindWaits(Query* statement);

// A hash of the type and, for a pattern, the source of the wait's times. It keys saved clock readings.
uint64_t IdentityOf(const Wait& wait);

// For a pattern: a new query that gives the time of each source row that meets `condition`, which may be
// null. It may skip times before `least`. Returns null if the source depends on an outer query's columns.
Query* TimesOfSource(const Wait& wait, double least, Expr* condition);

// Edits the statement to have a parameter in the place of now().
void HideNow(Wait& wait);
// Edits the statement so that the wait reads the clock, and notes the marks with these numbers.
void PutOnClock(Wait& wait, int number, std::span<const AttrNumber> marks, TimestampTz now);

}  // namespace acer
