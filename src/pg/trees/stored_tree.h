// Reads pg_node_tree columns of the catalogs, through a per-backend cache of up to 8 MB, because parsing a
// rule's tree takes as long as planning it.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "access/htup.h"
#include "nodes/nodes.h"
}

namespace acer::pg {

// Returns a copy. `stored` is the column of that row, not null and not detoasted. May raise a server error.
Node* ReadStoredTree(const HeapTupleData* row, Datum stored);

}  // namespace acer::pg
