// One table gives its matches in the order of their partitions, but Citus returns the rows of its shards as
// they arrive. Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

namespace acer::citus {

// If the statement only filters and projects a pattern in the sent form, sorts it by the partition keys, and
// then by the order in which each shard made its rows.
void KeepOrderOfMatches(Query* statement);

}  // namespace acer::citus
