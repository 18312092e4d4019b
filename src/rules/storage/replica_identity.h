// Gives a type's table REPLICA IDENTITY FULL if it has no replica identity, since a published table without
// one refuses DELETE and UPDATE. An event's attributes may be null, so they cannot serve as a key. These
// functions may raise a server error, and the current user must own the table.
#pragma once

#include "pg/runtime/server.h"

namespace acer {

// Does nothing if the table has an identity. Otherwise it waits for the table's readers.
void GiveReplicaIdentity(Oid table);

// The same, but only if a publication needs it and nobody is using the table, since waiting could deadlock.
void GiveReplicaIdentityIfPublished(Oid table);

}  // namespace acer
