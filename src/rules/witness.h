// A restore can leave out security labels, and an undeclared relation is certain. So a declaration has a
// witness, which says nothing but that there should be a label. It is an inert policy on a table, and on a
// view or a foreign table a trigger that never fires. It names nothing of acer's, so it is restored even
// without acer.
//
// Everything here may raise a server error.
#pragma once

#include "pg/server.h"

namespace acer {

bool HasWitness(Oid relation);

// For the holder of kDefinitionLock. Each does nothing if there is nothing to do.
void AddWitness(Oid relation);
void RemoveWitness(Oid relation);

}  // namespace acer
