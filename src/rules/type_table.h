// Writes the table of a materialized type. That goes by DELETE and INSERT, so that indexes, constraints,
// triggers and readers see an ordinary transaction. Everything here may raise a server error.
#pragma once

#include "rules/runner.h"

namespace acer {

// Refuses a table whose owner could not see all of its rows.
void CheckNoRowSecurity(Oid table);
// The table as a DELETE should name it, after that check.
const char* WritableRowsOf(Oid table);

// Runs a command in which `given` is the relation acer_given. Returns how many rows it processed.
int64 RunCommand(const char* command, const StoredRows& given = {}, Snapshot snapshot = InvalidSnapshot);

// The rows have the table's own shape.
int64 InsertRows(Oid table, Tuplestorestate* rows);

[[noreturn]] void RaiseConcurrentUpdate(Oid table);

}  // namespace acer
