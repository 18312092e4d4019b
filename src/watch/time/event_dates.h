// Dates the events whose attributes have no time, but only ids, so that a horizon can tell which are final.
// An event's date is the earliest time at which a row can affect it, found from the rows that have its ids. A
// refresh records each date, so that when the rows are gone it knows whether they were old, or were removed
// as a correction.
//
// If rows of several times have the same ids, the date is known only to lie between two limits. The event
// is then not retracted if it may be old, and is raised only by a recent derivation (open_derivations.h).
#pragma once

#include "watch/locality/locality.h"

namespace acer {

// The columns of DateShape(), from 1. Both are infinity if no row tells.
enum DateColumn : uint8_t { kLeastDate = 1, kGreatestDate };

// May raise a server error.
TupleDesc DateShape();

// Returns a row of DateShape() for each event, in the same order. The events are rows of the type's table,
// inferred under the conditions, which may be null; they are rewound afterwards. Throws server errors.
Tuplestorestate* DatesOf(const RuleSet& rules, const Locality& locality, Tuplestorestate* events,
                         const TableConditions* conditions);

}  // namespace acer
