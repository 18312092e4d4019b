#include "rules/storage/own_table.h"

extern "C" {
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_extension.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
}

namespace acer::store {

namespace {

// Not by its name: the event triggers come here, and must survive a rename of the schema.
Oid LookUpSchema(bool missing_ok) {
    Relation extensions = table_open(ExtensionRelationId, AccessShareLock);
    ScanKeyData key;
    ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ, CStringGetDatum("acer"));
    SysScanDesc scan = systable_beginscan(extensions, ExtensionNameIndexId, true, nullptr, 1, &key);
    HeapTuple tuple = systable_getnext(scan);
    if (tuple == nullptr && !missing_ok) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT), errmsg("extension \"acer\" does not exist"));
    }
    const Oid schema =
        tuple != nullptr ? reinterpret_cast<Form_pg_extension>(GETSTRUCT(tuple))->extnamespace : InvalidOid;
    systable_endscan(scan);
    table_close(extensions, AccessShareLock);
    return schema;
}

}  // namespace

// pg_extension has no cache before 18. One of the extension's tables has, and goes when it does.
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

// Every DROP looks for rows to delete, and most find none: those keep no lock.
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
