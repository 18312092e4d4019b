// A restore can leave out security labels, and an undeclared relation is certain. So a declaration has a
// witness, which says only that there should be a label. It is whatever the relation can have that does
// nothing: an inert policy on a table, a trigger that never fires on a view or a foreign table, and an empty
// index on a materialized view. It names nothing of acer's, so it is restored even without acer.
//
// Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

namespace acer {

bool HasWitness(Oid relation);

// For the holder of kDefinitionLock. Each does nothing if there is nothing to do.
void AddWitness(Oid relation);
void RemoveWitness(Oid relation);

}  // namespace acer
