// What it takes, in each version of the server, to move range table entries of a rewritten query into a new
// subquery. Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

namespace acer::pg {

// Lets copies of the entries of `from` stand in `to`, which has no entries of tables yet.
void CopyPermissions(const Query* from, Query* to);
// Makes the query's grouped columns refer to FROM directly, and removes the entry that stood for them.
void DropGroupEntry(Query* query);

}  // namespace acer::pg
