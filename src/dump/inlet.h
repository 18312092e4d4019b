// An inlet is one of acer's tables that a restore copies into, and whose trigger puts each row where it
// belongs; see sql/install/70_dumps.sql. Relations are named there by text, since a dump may have left some
// out, and one unknown regclass would fail the rows of all the others.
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
    // An error if it is null.
    Datum Value(const char* column) const;
    // Null if it is.
    const char* OptionalText(const char* column) const;
    const char* Text(const char* column) const;
    // The relation that the column names, or InvalidOid if there is none.
    Oid RelationIn(const char* column) const;
    // Likewise, and takes kDefinitionLock on it. It must be the current user's.
    Oid LockRelationIn(const char* column) const;

    HeapTuple tuple() const { return tuple_; }

private:
    Relation table_;
    HeapTuple tuple_;
};

// A parallel restore fills several inlets at once, and each locks many tables. This makes them take turns.
void LockInlets();

}  // namespace acer
