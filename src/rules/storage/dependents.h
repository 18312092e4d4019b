// What rests on a relation, found from pg_depend as of now, so that it costs nothing for what does not. All
// of it takes no locks, and may raise a server error.
#pragma once

#include "pg/runtime/server.h"

namespace acer {

// The sorted OIDs of the catalog's objects that depend on one of `used_catalog`, or on a column of it.
List* DependentsOf(Oid used_catalog, Oid used, Oid catalog);

// The sorted OIDs of some tables, among which are all whose rules read the relation, if only through views.
List* PossibleReadersOf(Oid relation);

}  // namespace acer
