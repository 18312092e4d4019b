// Reads the rows that a restore copies into an "inlet": a table of acer's whose trigger moves each row to its
// real storage; see sql/install/70_dumps.sql. Inlets name relations as text, because a dump may have left
// some out, and a single unknown regclass would fail the whole COPY.
//
// Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "commands/trigger.h"
}

namespace acer {

class InletRow {
public:
    // The new row of a trigger's call.
    explicit InletRow(FunctionCallInfo fcinfo);
    InletRow(Relation table, HeapTuple tuple) : table_(table), tuple_(tuple) {}

    NullableDatum OptionalValue(const char* column) const;
    // Value() and Text() raise an error if the column is null; OptionalText() then returns a null pointer.
    Datum Value(const char* column) const;
    const char* OptionalText(const char* column) const;
    const char* Text(const char* column) const;
    // The relation that the column names, or InvalidOid if there is none.
    Oid RelationIn(const char* column) const;
    // RelationIn(), but also takes kDefinitionLock on the relation, which the current user must own.
    Oid LockRelationIn(const char* column) const;

    HeapTuple tuple() const { return tuple_; }

private:
    Relation table_;
    HeapTuple tuple_;
};

// Makes the jobs of a parallel restore take turns: each fills an inlet, and locks many tables to do so.
void LockInlets();

}  // namespace acer
