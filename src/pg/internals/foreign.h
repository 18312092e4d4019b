// Runs SQL of ours on a user's postgres_fdw server. postgres_fdw's own scans do it, so they share its
// connections and remote transactions, and its handling of errors and cancels. Everything here may raise a
// server error.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "foreign/foreign.h"
#include "nodes/execnodes.h"
#include "nodes/pathnodes.h"
}

namespace acer::pg {

bool IsPostgresFdw(Oid server);
// Null if it is not set.
const char* OptionOf(const List* options, const char* name);
// Quoted, and with its schema.
const char* RemoteTableName(Oid table);
// Not quoted.
const char* RemoteColumnName(Oid table, const char* column);

// A scan of what `sql` gives on the server of `tables`, which are RelOptInfos. `columns` stand for its
// columns in the plan, and `parameters` are evaluated here for $1 and so on.
ForeignScan* MakeRemoteScan(const PlannerInfo* root, List* tables, const char* sql, List* columns,
                            List* parameters);
// Reads such scans, all at once unless enable_async_append is off.
Plan* AppendRemoteScans(List* scans);
// Asks now, while a query is being planned.
bool RemoteQueryHasRow(const PlannerInfo* root, RelOptInfo* table, const char* sql);

// The ForeignScans of postgres_fdw at or beneath a node.
List* RemoteScansIn(PlanState* node);
const char* RemoteSqlOf(const ForeignScan* scan);

}  // namespace acer::pg
