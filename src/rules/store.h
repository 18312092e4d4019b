// The rows of acer's configuration tables; see sql/install/40_rules.sql.
//
// They are treated as the server treats its catalogs: read as of now whatever the isolation level, and
// written without regard to privileges, by a caller who has checked ownership and holds a lock that keeps
// other writers from the row. For a declaration or a type that is kDefinitionLock on its relation, and for
// a rule an exclusive lock on its view.
//
// A row outlives its relation if that is dropped with no event trigger firing, as when it depends on a
// temporary function. Such rows are never dumped, nor returned except under a snapshot of the caller's.
//
// Everything here may raise a server error.
#pragma once

#include "rules/catalog.h"
#include "rules/own_table.h"

extern "C" {
#include "utils/snapshot.h"
}

namespace acer {

// Which of a produced table's columns are not attributes. Any may have been dropped since.
struct StoredType {
    Oid relation;
    AttrNumber probability;
    AttrNumber low;
    AttrNumber high;
};

struct StoredRule {
    const char* name;
    Oid produces;
    Oid view;
    int16 format;           // of the view
    const char* statement;  // as the user wrote it
};

namespace store {

// A registered snapshot of this moment, under which the tables agree with the server's catalogs.
Snapshot TakeSnapshot();

// These return lists of the structs. A null snapshot means now.
List* Declarations(Snapshot snapshot);
List* Rules(Snapshot snapshot);
List* RulesProducing(Oid relation);

// Null if there is none.
const Declaration* FindDeclaration(Oid relation);
const StoredType* FindType(Oid relation);
const StoredRule* FindRule(const char* name);
bool IsProduced(Oid relation);

// Each takes the place of a row with the same key.
void Put(const Declaration& declaration);
void Put(const StoredType& type);
void Put(const StoredRule& rule);

// These do nothing if there is no such row.
void RemoveDeclaration(Oid relation);
void RemoveType(Oid relation);
void RemoveRule(Oid view);

}  // namespace store
}  // namespace acer
