// What rules and declarations ask of the users' relations and their columns. All of it may raise a server
// error.
#pragma once

#include "pg/runtime/server.h"

namespace acer {

bool RelationExists(Oid relation);
void CheckRelationExists(Oid relation);
// Quoted, for use in SQL.
const char* QualifiedName(Oid relation);

// The OIDs of all the tables that it is a partition or a child of, the nearest first. Takes no locks.
List* AncestorsOf(Oid relation);

Oid OwnerOf(Oid relation);
// Locks a relation that the current user owns, until the transaction ends.
void LockOwnRelation(Oid relation, LOCKMODE mode);

// Whoever changes a relation's declaration or its rules holds this on it. It keeps out only the like and DDL.
inline constexpr LOCKMODE kDefinitionLock = ShareUpdateExclusiveLock;

// Locks a name within a schema until the transaction ends, whether or not anything has that name yet.
void LockName(Oid schema, const char* name);
void UnlockName(Oid schema, const char* name);
bool HoldsName(Oid schema, const char* name);

// A hash that changes whenever the catalog row does.
uint64_t VersionOfRow(const HeapTupleData* row);

bool ColumnExists(Oid relation, AttrNumber column);
// Never a system column.
AttrNumber ColumnNamed(Oid relation, const char* name);
// The number that a parent's column has in a partition or a child, or in the parent itself.
AttrNumber ColumnInChild(Oid parent, AttrNumber column, Oid child);
// PostgreSQL 18's attgenerated for a column that is computed when it is read. A stored row has a null for it.
inline constexpr char kVirtualColumn = 'v';
// The expressions of those that the relation has.
List* VirtualColumnsOf(Oid relation);

// These see through domains.
bool IsNumericType(Oid type);
bool IsSortableType(Oid type);

}  // namespace acer
