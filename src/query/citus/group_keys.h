// The keys by which Citus may group a pattern's rows. Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

namespace acer::citus {

// The plain columns of the pattern's PARTITION BY. It leaves out any that an outer join may make null: Citus
// would take such a column for the distribution column, though its nulls arise on every shard. `statement`
// holds the pattern, and any WITH query that it reads.
List* GroupKeysOf(const Query* pattern, const Query* statement);

}  // namespace acer::citus
