// Reads and writes the extension's own tables as the server does its catalogs: without checking privileges,
// and as of now unless a snapshot is given. Everything here may raise a server error.
#pragma once

#include "pg/trees/nodes.h"
#include "rules/storage/relations.h"

extern "C" {
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "utils/fmgroids.h"
}

namespace acer::store {

// The extension's schema. If the extension is not installed: an error, or InvalidOid with `missing_ok`.
Oid Schema(bool missing_ok = false);

// Of a relation in that schema; InvalidOid if there is none.
Oid OidOf(const char* name);

// Whether ALTER EXTENSION has brought the schema to this library's version. Until it has, the declarations
// and rules are not where the library looks for them, so CheckUpdated() raises an error.
bool IsUpdated();
void CheckUpdated();

struct Table {
    const char* name;
    int columns;
    AttrNumber subject;  // the column that names the relation to which a row belongs
};

// Selects a table's rows by comparing one indexed column with a key.
struct Path {
    const Table& table;
    const char* index = nullptr;  // null selects all rows
    AttrNumber column = InvalidAttrNumber;
    RegProcedure comparison = F_OIDEQ;
    StrategyNumber strategy = BTEqualStrategyNumber;
};

struct Row {
    static constexpr int kMostColumns = 10;

    Datum values[kMostColumns] = {};
    bool nulls[kMostColumns] = {};
    TransactionId writer = InvalidTransactionId;  // the xmin of a row that was read

    static Row Of(Relation relation, HeapTuple tuple);
    Oid relation(int index) const { return DatumGetObjectId(values[index]); }
    const char* string(int index) const { return TextDatumGetCString(values[index]); }
};

Relation Open(const Table& table, LOCKMODE mode);
SysScanDesc BeginScan(Relation relation, const Path& path, Datum key, Snapshot snapshot);

// Calls `visit` with the table and each tuple, for as long as it returns true.
template <typename Visit>
void Scan(const Path& path, Datum key, Snapshot snapshot, Visit visit) {
    Relation relation = Open(path.table, AccessShareLock);
    SysScanDesc scan = BeginScan(relation, path, key, snapshot);
    for (HeapTuple tuple = systable_getnext(scan); tuple != nullptr && visit(relation, tuple);) {
        tuple = systable_getnext(scan);
    }
    systable_endscan(scan);
    table_close(relation, AccessShareLock);
}

// Returns the results of `convert` for the rows, at most `limit` of them unless that is 0.
template <typename T>
List* Select(const Path& path, Datum key, Snapshot snapshot, T (*convert)(const Row&), int limit = 0) {
    List* found = NIL;
    Scan(path, key, snapshot, [&](Relation relation, HeapTuple tuple) {
        const Row row = Row::Of(relation, tuple);
        // Under an older snapshot the relation may have been dropped since, and the row must still count.
        if (snapshot != nullptr || RelationExists(row.relation(path.table.subject - 1))) {
            found = lappend(found, pg::New(convert(row)));
        }
        return limit == 0 || list_length(found) < limit;
    });
    return found;
}

template <typename T>
const T* Find(const Path& path, Datum key, T (*convert)(const Row&)) {
    const List* found = Select(path, key, nullptr, convert, 1);
    return found == NIL ? nullptr : static_cast<const T*>(linitial(found));
}

// For a tuple that Scan() gave.
void DeleteTuple(Relation relation, HeapTuple tuple);

// These three end with CommandCounterIncrement().
void Delete(const Path& path, Datum key);
void Insert(const Table& table, Row row);
// Updates the row with that key, or inserts one.
void Replace(const Path& path, Datum key, Row row);

}  // namespace acer::store
