// Which tables Citus manages, by its catalog pg_dist_partition. acer does not link to Citus. Everything here
// may raise a server error.
#pragma once

#include "pg/runtime/server.h"

namespace acer::citus {

// Whether the server was started with Citus's library.
bool IsLoaded();

// False for a shard on a worker, which is an ordinary table there.
bool IsCitusTable(Oid table);
// Whether the tree names a table that Citus manages, at any depth.
bool ReadsCitusTable(const void* tree);
// Whether Citus is dropping the table to put another in its place, as alter_distributed_table does.
bool IsBeingReplaced(Oid schema, const char* table);

}  // namespace acer::citus
