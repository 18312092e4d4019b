#include "rules/storage/own_table.h"

extern "C" {
#include "access/heapam.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_extension.h"
}

namespace acer::store {

namespace {

// The schema is not found by its name, because the event triggers must still work after it is renamed.
Oid LookUpSchema(bool missing_ok) {
    Oid schema = InvalidOid;
    CatalogScan scan(ExtensionRelationId, ExtensionNameIndexId, nullptr,
                     {Anum_pg_extension_extname, 0, "acer"});
    while (HeapTuple tuple = scan.Next()) {
        schema = reinterpret_cast<Form_pg_extension>(GETSTRUCT(tuple))->extnamespace;
    }
    if (!OidIsValid(schema) && !missing_ok) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT), errmsg("extension \"acer\" does not exist"));
    }
    return schema;
}

}  // namespace

// pg_extension has no syscache before 18, so remember one of the extension's tables and ask for its schema.
Oid Schema(bool missing_ok) {
    static Oid member = InvalidOid;
    Oid schema = get_rel_namespace(member);
    if (!OidIsValid(schema) || get_relname_relid("watch_states", schema) != member) {
        schema = LookUpSchema(missing_ok);
        member = get_relname_relid("watch_states", schema);
    }
    return schema;
}

Oid OidOf(const char* name) {
    return get_relname_relid(name, Schema());
}

bool IsUpdated() {
    return OidIsValid(OidOf("dumped_labels"));
}

void CheckUpdated() {
    if (!IsUpdated()) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("extension \"acer\" is older than its library"),
                errhint("Run ALTER EXTENSION acer UPDATE."));
    }
}

Row Row::Of(Relation relation, HeapTuple tuple) {
    ACER_ASSERT(RelationGetNumberOfAttributes(relation) <= kMostColumns);
    Row row;
    heap_deform_tuple(tuple, RelationGetDescr(relation), row.values, row.nulls);
    row.writer = HeapTupleHeaderGetXmin(tuple->t_data);
    return row;
}

Relation Open(const Table& table, LOCKMODE mode) {
    const Oid oid = OidOf(table.name);
    Relation relation = OidIsValid(oid) ? table_open(oid, mode) : nullptr;
    if (relation == nullptr || RelationGetNumberOfAttributes(relation) != table.columns) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("table \"%s\" of extension \"acer\" is not as its library expects", table.name),
                errhint("Run ALTER EXTENSION acer UPDATE."));
    }
    return relation;
}

SysScanDesc BeginScan(Relation relation, const Path& path, Datum key, Snapshot snapshot) {
    ScanKeyData* condition = palloc_object(ScanKeyData);
    ScanKeyInit(condition, path.column, path.strategy, path.comparison, key);
    const bool keyed = path.index != nullptr;
    const Oid index = keyed ? get_relname_relid(path.index, RelationGetNamespace(relation)) : InvalidOid;
    return systable_beginscan(relation, index, OidIsValid(index), snapshot, keyed ? 1 : 0, condition);
}

// The write lock is taken only here, because every DROP scans for rows to delete and most find none.
void DeleteTuple(Relation relation, HeapTuple tuple) {
    CHECK_FOR_INTERRUPTS();
    LockRelation(relation, RowExclusiveLock);
    CatalogTupleDelete(relation, &tuple->t_self);
}

void Delete(const Path& path, Datum key) {
    Scan(path, key, nullptr, [](Relation relation, HeapTuple tuple) {
        DeleteTuple(relation, tuple);
        return true;
    });
    CommandCounterIncrement();
}

void Insert(const Table& table, Row row) {
    Relation relation = Open(table, RowExclusiveLock);
    CatalogTupleInsert(relation, heap_form_tuple(RelationGetDescr(relation), row.values, row.nulls));
    table_close(relation, NoLock);
    CommandCounterIncrement();
}

void Replace(const Path& path, Datum key, Row row) {
    bool found = false;
    Scan(path, key, nullptr, [&](Relation relation, HeapTuple old) {
        LockRelation(relation, RowExclusiveLock);
        CatalogTupleUpdate(relation, &old->t_self,
                           heap_form_tuple(RelationGetDescr(relation), row.values, row.nulls));
        found = true;
        return false;
    });
    if (found) {
        CommandCounterIncrement();
    } else {
        Insert(path.table, row);
    }
}

}  // namespace acer::store
