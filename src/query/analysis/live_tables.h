// Helpers for a pattern's source while it is planned. A table is "live" if the planner has not pruned it.
// Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace acer {

// `table` may be null.
bool IsLive(RelOptInfo* table);
// In the order of their bounds.
List* LiveChildren(const PlannerInfo* root, const RelOptInfo* parent);
// The RelOptInfos of the live leaf tables, which hold the source's rows.
List* LiveTables(const PlannerInfo* root, RelOptInfo* source);
// Translates expressions over the source to one of its tables, which may be the source itself.
List* OnTable(PlannerInfo* root, const RelOptInfo* table, List* expressions);
// The source's restriction clauses, with the pseudoconstant ones first.
List* QualsOf(const RelOptInfo* source);
// The Vars and PlaceHolderVars in a tree, also inside its markers.
List* ColumnsIn(const void* tree);
// Whether the value, which may be null, is the relation's first partition key.
bool IsPartitionedBy(const RelOptInfo* rel, const Expr* value);

// Whether the relation is a foreign table, or with `or_beneath` has one among its descendants.
bool IsForeign(Oid relation, bool or_beneath);

bool IsAcerIndex(const IndexOptInfo* index);
// The IndexOptInfos of those that exist.
List* AcerIndexesOf(const RelOptInfo* table);

}  // namespace acer
