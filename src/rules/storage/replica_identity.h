// A published table without a replica identity refuses DELETE and UPDATE. An event's attributes may be null,
// and so make no key: a type's table that has no identity is given REPLICA IDENTITY FULL. One that its owner
// has chosen stays. These may raise a server error, and the current user must own the table.
#pragma once

#include "pg/runtime/server.h"

namespace acer {

// If it has none. That waits for the table's readers.
void GiveReplicaIdentity(Oid table);

// Only if a publication needs it, and only if nobody is using the table, since to wait could deadlock.
void GiveReplicaIdentityIfPublished(Oid table);

}  // namespace acer
