// Writes the table of a materialized type, as its owner. That goes by SQL commands, so that indexes,
// constraints, triggers and readers see an ordinary transaction. Everything here may raise a server error.
#pragma once

#include "rules/run/runner.h"

namespace acer {

// Refuses a table whose owner could not see all of its rows, and a hypertable, whose compressed rows have no
// ctid by which to change them.
void CheckRowsAreInReach(Oid table);

// Calls `write` inside pg::Call(), and checks the table's deferrable constraints once at its end, instead of
// after each of the writes below. See deferred_triggers.h. Unlike the other functions here, this throws.
void WriteTogether(Oid table, const std::function<void()>& write);

// The rows have the table's own shape. The user's own columns get their defaults instead.
int64 InsertRows(Oid table, const EventColumns& columns, Tuplestorestate* rows);
// The same, but it is an error if a trigger skips a row, or changes what the rules fill.
void InsertRowsUnaltered(Oid table, const EventColumns& columns, Tuplestorestate* rows);

// These two find rows by the tableoid and ctid in the first two columns of `rows`. They return how
// many they reached: not one that another transaction has changed since, nor one that a trigger skips.
int64 DeleteRowsAt(Oid table, const StoredRows& rows);
// Three columns follow: the probability, its lower bound and its upper bound. It is an error if a trigger
// changes an attribute.
int64 UpdateProbabilities(Oid table, const EventColumns& columns, const StoredRows& rows);

void DeleteAllRows(Oid table);

[[noreturn]] void RaiseConcurrentUpdate(Oid table);

}  // namespace acer
