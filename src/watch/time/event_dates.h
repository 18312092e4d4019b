// Tells whether an event is final when its attributes have no time, but only ids. Its date is the earliest
// time at which a row can affect it, found from the rows that have those ids. A refresh records each event's
// date, so that when the rows are gone it knows whether they were old, or were removed as a correction.
#pragma once

#include "watch/locality/locality.h"

namespace acer {

// Returns the dates of the events, as rows of DateShape() in the same order. The events are rows of the
// type's table, inferred under the conditions, which may be null; they are rewound afterwards. The locality
// has datings. Throws server errors.
Tuplestorestate* DatesOf(const RuleSet& rules, const Locality& locality, Tuplestorestate* events,
                         const TableConditions* conditions);

// One double precision. May raise a server error.
TupleDesc DateShape();

}  // namespace acer
