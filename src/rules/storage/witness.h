// Detects a declaration that a restore has lost. A restore can leave out security labels, and an undeclared
// relation would silently count as certain. So each declared relation also has a witness, an object with no
// effect whose presence says that there should be a label: an inert policy on a table, a trigger that never
// fires on a view or a foreign table, or an empty index on a materialized view. A witness refers to nothing
// of acer's, so it is restored even without acer.
//
// Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

namespace acer {

bool HasWitness(Oid relation);

// The caller holds kDefinitionLock. Both are idempotent.
void AddWitness(Oid relation);
void RemoveWitness(Oid relation);

}  // namespace acer
