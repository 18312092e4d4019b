// Influence finds which output rows of a query can appear or vanish when some rows inside it do. It follows
// the known values of the inner rows outward, through expressions, equalities, certain tables and group keys.
// A value that it cannot follow becomes unknown, which only widens the answer.
//
// Everything here may raise a server error, unless it says that it throws, and allocates in
// CurrentMemoryContext.
#pragma once

#include <functional>

#include "pg/runtime/server.h"

namespace acer {

class Lookups;

// The uncertain range table entries of a bound query. Those of a copy come in the same order.
List* UncertainEntries(const Query* bound);

class Influence {
public:
    // Whether the values to be followed are the rows' very own, or only equal to them; see spellings.h.
    enum class Values : bool { kEqual, kVerbatim };

    // The influence of a range table entry's rows. The values to be followed are the entry's columns.
    static Influence OfEntry(const Query* bound, const RangeTblEntry* entry, Values values = Values::kEqual);
    // The influence of the rows that a grouping or a pattern makes. The values to be followed are `keys`,
    // which must be equal in all rows of a group or partition.
    static Influence OfGroups(const Query* bound, const Query* grouped, const List* keys);

    // Each key is a List of values, as in facts.h. Calls `consume`, outside pg::Call(), with values of the
    // bound query's columns; every row that can change matches some call. Placeholders need no `lookups`.
    // Throws server errors, except that an error caused by a value only leaves columns unknown.
    void Follow(const List* keys, Lookups* lookups, const std::function<void(const List*)>& consume) const;

private:
    List* OutputsFor(const List* values, Lookups* lookups) const;

    List* steps_ = NIL;  // from the inside out
    const List* subjects_ = NIL;
    bool starts_above_groups_ = false;
    Values values_ = Values::kEqual;
};

}  // namespace acer
