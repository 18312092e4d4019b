// Detects that another extension has given a table paths of its own. The table's rows may then lie outside
// its heap or its foreign server, as those of a compressed TimescaleDB chunk do, and only the planner's path
// is sure to find them.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace acer {

// Call this and AppendIsReplaced() only once the source is planned, when every hook has run. `table` has no
// children.
bool ScanIsReplaced(const RelOptInfo* table);

// Whether a source with children is read otherwise than by appending the rows of its LiveTables().
// May raise a server error.
bool AppendIsReplaced(const PlannerInfo* root, RelOptInfo* source);

// For a query that is yet to be planned: finds out by planning a scan of the whole table, which is locked.
// May raise a server error.
bool ScanWouldBeReplaced(Oid table, bool with_children);

}  // namespace acer
