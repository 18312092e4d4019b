// What a rule's statement reaches, in its subqueries and through views. All of it may raise a server error.
#pragma once

#include <functional>

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/parsenodes.h"
#include "utils/snapshot.h"
}

namespace acer {

// A view's query as the snapshot sees it (null: as of now), or null if it sees none. This takes no lock on
// the view, and does not hand the query to the view's owner as the relation cache would.
Query* StoredQueryOf(Oid view, Snapshot snapshot);

// The sorted OIDs of the relations that it reads. A view stands for what it reads, unless it is in the
// list `opaque`. Takes no locks.
List* RelationsRead(const Query* statement, const List* opaque, Snapshot snapshot);
List* RelationsRead(const Query* statement, const std::function<bool(Oid view)>& is_opaque,
                    Snapshot snapshot);

// The OIDs of all that a view or a materialized view reads, through any others and with those, and through
// functions as far as the catalogs show. Takes no locks.
List* RelationsBeneath(Oid view);

// The planner fills these in, so they are not in the tree.
List* DefaultArguments(const FuncExpr* call);

// Insists that it locks no rows, and gives the same rows whenever it sees the same data. Locks the views.
void CheckRepeatable(const char* rule, const Query* statement);

// Insists that the current user may read all that it does, as the executor would.
void CheckReadable(const Query* statement);

}  // namespace acer
