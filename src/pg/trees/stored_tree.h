// Reads a catalog's pg_node_tree column. Parsing a rule's takes as long as planning it, so a backend keeps
// up to 8 MB of the trees.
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
