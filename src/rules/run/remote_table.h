// Tables whose rows lie on other servers, as those of Citus do. Such an extension sends each query over them
// on as text, where lineage and patterns mean nothing. So rules read them whole, by a plain query.
#pragma once

#include "pg/runtime/server.h"

namespace acer {

// Whether another extension's planner takes over all queries that read the entry. May raise a server error.
bool IsRemoteTable(const RangeTblEntry* entry);

}  // namespace acer
