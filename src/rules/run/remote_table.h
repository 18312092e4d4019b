// Tables whose rows lie on other servers, as those of Citus do. Such an extension forwards each query as SQL
// text, which cannot carry lineage or patterns. So rules first copy these tables with a plain query.
#pragma once

#include "pg/runtime/server.h"

namespace acer {

// Whether another extension's planner takes over all queries that read the entry. May raise a server error.
bool IsRemoteTable(const RangeTblEntry* entry);

}  // namespace acer
