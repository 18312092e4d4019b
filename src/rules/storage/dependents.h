// Finds the objects that depend on a relation, from pg_depend as of now, so unrelated objects cost nothing.
// Nothing here locks those objects, and everything may raise a server error.
#pragma once

#include "pg/runtime/server.h"

namespace acer {

// The sorted OIDs of the objects in `catalog` that depend on the object `used`, or on a column of it.
List* DependentsOf(Oid used_catalog, Oid used, Oid catalog);

// The sorted OIDs of all tables whose rules read the relation, even through views, and possibly of others.
List* PossibleReadersOf(Oid relation);

}  // namespace acer
