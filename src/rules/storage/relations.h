// Catalog lookups and locks on users' relations. Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "access/genam.h"
}

namespace acer {

// A scan of a system catalog, for tuples whose columns equal up to two keys. It must be read to its end.
class CatalogScan {
public:
    struct Key {
        AttrNumber column = InvalidAttrNumber;  // if invalid, the key is ignored
        Oid oid = InvalidOid;
        const char* name = nullptr;  // in place of `oid`, for a column of type name
    };

    CatalogScan(Oid catalog, Oid index, Snapshot snapshot, Key first,
                Key second = {InvalidAttrNumber, InvalidOid, nullptr});
    // Returns null after the last tuple, and then closes the scan.
    HeapTuple Next();
    Relation catalog() const { return catalog_; }

private:
    Relation catalog_;
    SysScanDesc scan_;
};

bool RelationExists(Oid relation);
void CheckRelationExists(Oid relation);
// Sorts a list of OIDs in place, and removes duplicates.
List* SortUniqueOids(List* oids);
// Quoted, for use in SQL.
const char* QualifiedName(Oid relation);

// The OIDs of all the tables that it is a partition or a child of, the nearest first. Takes no locks.
List* AncestorsOf(Oid relation);

Oid OwnerOf(Oid relation);
// Locks a relation that the current user owns, until the transaction ends.
void LockOwnRelation(Oid relation, LOCKMODE mode);

// Held on a relation while its declaration or its rules are changed. It lets readers and writers go on.
inline constexpr LOCKMODE kDefinitionLock = ShareUpdateExclusiveLock;

// Locks a name within a schema until the transaction ends, whether or not anything has that name yet.
void LockName(Oid schema, const char* name);
void UnlockName(Oid schema, const char* name);
bool HoldsName(Oid schema, const char* name);

// A hash that changes whenever the catalog row does.
uint64_t VersionOfRow(const HeapTupleData* row);

bool ColumnExists(Oid relation, AttrNumber column);
// Raises an error if there is no such column, or it is a system column.
AttrNumber ColumnNamed(Oid relation, const char* name);
// The number that a parent's column has in a partition or a child, or in the parent itself.
AttrNumber ColumnInChild(Oid parent, AttrNumber column, Oid child);
// PostgreSQL 18's attgenerated for a column that is computed when it is read. A stored row has a null for it.
inline constexpr char kVirtualColumn = 'v';
// The expressions of the relation's virtual columns.
List* VirtualColumnsOf(Oid relation);

// These see through domains.
bool IsNumericType(Oid type);
bool IsSortableType(Oid type);

// Locks the relation for reading.
TupleDesc LockAndCopyShape(Oid table);

}  // namespace acer
