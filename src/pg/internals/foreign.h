// Runs SQL that acer generates on a user's postgres_fdw server, by building postgres_fdw's own ForeignScans.
// So the queries share its connections and remote transactions, and its handling of errors and cancels.
// Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "foreign/foreign.h"
#include "nodes/execnodes.h"
#include "nodes/pathnodes.h"
}

namespace acer::pg {

bool IsPostgresFdw(Oid server);
// The value of the option `name` in a list of DefElems, or null if it is not set.
const char* OptionOf(const List* options, const char* name);
// The foreign table's name on its server, quoted and schema-qualified.
const char* RemoteTableName(Oid table);
// The column's name on that server, not quoted.
const char* RemoteColumnName(Oid table, const char* column);

// A scan of what `sql` gives on the server of `tables`, which are RelOptInfos. `columns` stand for its
// columns in the plan, and `parameters` are evaluated here for $1 and so on.
ForeignScan* MakeRemoteScan(const PlannerInfo* root, List* tables, const char* sql, List* columns,
                            List* parameters);
// An Append of such scans, which runs them concurrently unless enable_async_append is off.
Plan* AppendRemoteScans(List* scans);
// Runs `sql` on the server of `table` at once, during planning, and tells whether it returned a row.
bool RemoteQueryHasRow(const PlannerInfo* root, RelOptInfo* table, const char* sql);

// The ForeignScans of postgres_fdw at or beneath a node.
List* RemoteScansIn(PlanState* node);
const char* RemoteSqlOf(const ForeignScan* scan);

}  // namespace acer::pg
