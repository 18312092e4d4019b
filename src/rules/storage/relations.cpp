#include "rules/storage/relations.h"

#include "expr/time_units.h"
#include "index/storage/columns.h"
#include "inference/circuit/circuit.h"
#include "pg/internals/locks.h"

extern "C" {
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_inherits.h"
#include "common/hashfn.h"
#include "rewrite/rewriteHandler.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/syscache.h"
#include "utils/typcache.h"
}

namespace acer {
namespace {

FormData_pg_class ClassOf(Oid relation) {
    HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));
    if (tuple == nullptr) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                errmsg("relation with OID %u does not exist", relation));
    }
    FormData_pg_class form;
    memcpy(&form, GETSTRUCT(tuple), CLASS_TUPLE_SIZE);
    ReleaseSysCache(tuple);
    return form;
}

void CheckOwner(Oid relation) {
    const FormData_pg_class form = ClassOf(relation);
    if (!has_privs_of_role(GetUserId(), form.relowner)) {
        aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(form.relkind), NameStr(form.relname));
    }
}

LOCKTAG TagOfName(Oid schema, const char* name) {
    // The last field keeps it apart from pg_advisory_lock(), which puts 1 or 2 there.
    constexpr uint16 kKind = 0xACE;
    const uint32 hash = hash_bytes(reinterpret_cast<const unsigned char*>(name), strlen(name));
    LOCKTAG tag;
    SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, schema, hash, kKind);
    return tag;
}

}  // namespace

CatalogScan::CatalogScan(Oid catalog, Oid index, Snapshot snapshot, Key first, Key second)
    : catalog_(table_open(catalog, AccessShareLock)) {
    ScanKeyData keys[2];
    int count = 0;
    for (const Key& key : {first, second}) {
        if (key.column != InvalidAttrNumber) {
            ScanKeyInit(&keys[count++], key.column, BTEqualStrategyNumber,
                        key.name != nullptr ? F_NAMEEQ : F_OIDEQ,
                        key.name != nullptr ? CStringGetDatum(key.name) : ObjectIdGetDatum(key.oid));
        }
    }
    scan_ = systable_beginscan(catalog_, index, OidIsValid(index), snapshot, count, keys);
}

HeapTuple CatalogScan::Next() {
    HeapTuple tuple = systable_getnext(scan_);
    if (tuple == nullptr) {
        systable_endscan(scan_);
        table_close(catalog_, AccessShareLock);
    }
    return tuple;
}

bool RelationExists(Oid relation) {
    return SearchSysCacheExists1(RELOID, ObjectIdGetDatum(relation));
}

void CheckRelationExists(Oid relation) {
    ClassOf(relation);
}

List* SortUniqueOids(List* oids) {
    list_sort(oids, list_oid_cmp);
    list_deduplicate_oid(oids);
    return oids;
}

const char* QualifiedName(Oid relation) {
    const FormData_pg_class form = ClassOf(relation);
    return quote_qualified_identifier(get_namespace_name(form.relnamespace), NameStr(form.relname));
}

// get_partition_ancestors() would follow only the first parent of each.
List* AncestorsOf(Oid relation) {
    List* tables = list_make1_oid(relation);
    for (int i = 0; i < list_length(tables); ++i) {
        CatalogScan scan(InheritsRelationId, InheritsRelidSeqnoIndexId, nullptr,
                         {Anum_pg_inherits_inhrelid, list_nth_oid(tables, i)});
        while (HeapTuple tuple = scan.Next()) {
            const auto* link = reinterpret_cast<Form_pg_inherits>(GETSTRUCT(tuple));
            if (!link->inhdetachpending) {
                tables = list_append_unique_oid(tables, link->inhparent);
            }
        }
    }
    return list_delete_first(tables);
}

Oid OwnerOf(Oid relation) {
    return ClassOf(relation).relowner;
}

void LockOwnRelation(Oid relation, LOCKMODE mode) {
    // Check before locking, so that a non-owner cannot queue for the lock, and again in case the owner
    // changed during the wait.
    CheckOwner(relation);
    LockRelationOid(relation, mode);
    CheckOwner(relation);
}

void LockName(Oid schema, const char* name) {
    const LOCKTAG tag = TagOfName(schema, name);
    LockAcquire(&tag, ExclusiveLock, false, false);
    AcceptInvalidationMessages();
}

void UnlockName(Oid schema, const char* name) {
    const LOCKTAG tag = TagOfName(schema, name);
    LockRelease(&tag, ExclusiveLock, false);
}

bool HoldsName(Oid schema, const char* name) {
    return pg::HoldsLock(TagOfName(schema, name), ExclusiveLock);
}

uint64_t VersionOfRow(const HeapTupleData* row) {
    return MixKey(HeapTupleHeaderGetRawXmin(row->t_data), ToTid(row->t_self));
}

bool ColumnExists(Oid relation, AttrNumber column) {
    return column > 0 && SearchSysCacheCopyAttNum(relation, column) != nullptr;
}

AttrNumber ColumnNamed(Oid relation, const char* name) {
    const AttrNumber column = get_attnum(relation, name);
    if (column <= 0) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
                errmsg("column \"%s\" of relation \"%s\" does not exist", name, get_rel_name(relation)));
    }
    return column;
}

AttrNumber ColumnInChild(Oid parent, AttrNumber column, Oid child) {
    return get_attnum(child, get_attname(parent, column, false));
}

List* VirtualColumnsOf(Oid relation) {
    Relation opened = table_open(relation, AccessShareLock);
    List* expressions = NIL;
    for (int i = 0; i < RelationGetNumberOfAttributes(opened); ++i) {
        if (TupleDescAttr(RelationGetDescr(opened), i)->attgenerated == kVirtualColumn) {
            expressions = lappend(expressions, build_column_default(opened, i + 1));
        }
    }
    table_close(opened, NoLock);
    return expressions;
}

bool IsNumericType(Oid type) {
    return IsNumber(getBaseType(type));
}

TupleDesc LockAndCopyShape(Oid table) {
    LockRelationOid(table, AccessShareLock);
    CheckRelationExists(table);
    Relation relation = relation_open(table, NoLock);
    TupleDesc shape = CreateTupleDescCopy(RelationGetDescr(relation));
    relation_close(relation, NoLock);
    return shape;
}

bool IsSortableType(Oid type) {
    return OidIsValid(lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr);
}

}  // namespace acer
