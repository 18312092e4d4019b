// Finds and checks the relations and functions that a rule's statement uses, in subqueries and through views
// too. Everything here may raise a server error.
#pragma once

#include <functional>

#include "pg/runtime/server.h"

extern "C" {
#include "utils/snapshot.h"
}

namespace acer {

// A view's query as the snapshot sees it (null: as of now), or null if it sees none. This takes no lock on
// the view, and does not hand the query to the view's owner as the relation cache would.
Query* StoredQueryOf(Oid view, Snapshot snapshot);

// The sorted OIDs of the relations that the statement reads. A view is replaced by what it reads, unless it
// is opaque. Takes no locks.
List* RelationsRead(const Query* statement, const List* opaque, Snapshot snapshot);
List* RelationsRead(const Query* statement, const std::function<bool(Oid view)>& is_opaque,
                    Snapshot snapshot);

// The OIDs of all relations that a view or a materialized view reads, including intermediate views, and
// through functions as far as the catalogs show. Takes no locks.
List* RelationsBeneath(Oid view);

// The default arguments of a call. The planner fills them in, so they are not in the tree.
List* DefaultArguments(const FuncExpr* call);

// Raises an error if the statement locks rows, or may give different rows for the same data. Locks the views.
void CheckRepeatable(const char* rule, const Query* statement);

// Checks the current user's privileges on all that the statement reads, as the executor would.
void CheckReadable(const Query* statement);

}  // namespace acer
