#include "rules/store.h"

#include <initializer_list>
#include <new>

#include "rules/regcolumn.h"
#include "rules/relations.h"

extern "C" {
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_extension.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
}

namespace acer::store {
namespace {

struct Table {
    const char* name;
    int columns;
    AttrNumber subject;  // the relation with which a row lives and dies
};

constexpr Table kDeclarations = {"stored_declarations", 3, 1};
constexpr Table kTypes = {"stored_types", 4, 1};
constexpr Table kRules = {"stored_rules", 5, 3};
constexpr int kMostColumns = 5;

// A way to a table's rows.
struct Path {
    const Table& table;
    const char* index = nullptr;  // null for all of them
    AttrNumber column = InvalidAttrNumber;
    RegProcedure equals = F_OIDEQ;
};

constexpr Path kDeclarationByRelation = {kDeclarations, "stored_declarations_pkey", 1};
constexpr Path kTypeByRelation = {kTypes, "stored_types_pkey", 1};
constexpr Path kRuleByName = {kRules, "stored_rules_pkey", 1, F_TEXTEQ};
constexpr Path kRulesByProduct = {kRules, "stored_rules_produces_idx", 2};
constexpr Path kRuleByView = {kRules, "stored_rules_definition_key", 3};

struct Row {
    Datum values[kMostColumns] = {};
    bool nulls[kMostColumns] = {};

    Oid relation(int index) const { return DatumGetObjectId(values[index]); }
    AttrNumber column(int index) const {
        return nulls[index] ? InvalidAttrNumber : RegcolumnNumber(values[index]);
    }
    const char* string(int index) const { return TextDatumGetCString(values[index]); }
};

Relation Open(const Table& table, Oid schema, LOCKMODE mode) {
    const Oid oid = get_relname_relid(table.name, schema);
    Relation relation = OidIsValid(oid) ? table_open(oid, mode) : nullptr;
    if (relation == nullptr || RelationGetNumberOfAttributes(relation) != table.columns) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("table \"%s\" of extension \"acer\" is not as its library expects", table.name),
                errhint("Run ALTER EXTENSION acer UPDATE."));
    }
    return relation;
}

// Calls `visit` with the table and each tuple, for as long as it returns true.
template <typename Visit>
void Scan(const Path& path, Datum key, Snapshot snapshot, Visit visit) {
    const Oid schema = Schema();
    Relation relation = Open(path.table, schema, AccessShareLock);
    ScanKeyData condition;
    ScanKeyInit(&condition, path.column, BTEqualStrategyNumber, path.equals, key);
    const bool keyed = path.index != nullptr;
    const Oid index = keyed ? get_relname_relid(path.index, schema) : InvalidOid;
    SysScanDesc scan =
        systable_beginscan(relation, index, OidIsValid(index), snapshot, keyed ? 1 : 0, &condition);
    for (HeapTuple tuple = systable_getnext(scan); tuple != nullptr && visit(relation, tuple);) {
        tuple = systable_getnext(scan);
    }
    systable_endscan(scan);
    table_close(relation, AccessShareLock);
}

// A list of what `convert` makes of the rows, of at most `limit` of them if that is not 0.
template <typename T>
List* Select(const Path& path, Datum key, Snapshot snapshot, T (*convert)(const Row&), int limit = 0) {
    List* found = NIL;
    Scan(path, key, snapshot, [&](Relation relation, HeapTuple tuple) {
        Row row;
        heap_deform_tuple(tuple, RelationGetDescr(relation), row.values, row.nulls);
        // Under an older snapshot the relation may have been dropped since, and the row must still count.
        if (snapshot != nullptr || RelationExists(row.relation(path.table.subject - 1))) {
            found = lappend(found, new (palloc(sizeof(T))) T(convert(row)));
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

// Every DROP comes here, and most find nothing: those keep no lock.
void Delete(const Path& path, Datum key) {
    Scan(path, key, nullptr, [](Relation relation, HeapTuple tuple) {
        LockRelation(relation, RowExclusiveLock);
        CatalogTupleDelete(relation, &tuple->t_self);
        return true;
    });
    CommandCounterIncrement();
}

void Insert(const Table& table, Row row) {
    Relation relation = Open(table, Schema(), RowExclusiveLock);
    CatalogTupleInsert(relation, heap_form_tuple(RelationGetDescr(relation), row.values, row.nulls));
    table_close(relation, NoLock);
    CommandCounterIncrement();
}

// A relation, and then some of its columns.
Row RowOfColumns(Oid relation, std::initializer_list<AttrNumber> columns) {
    Row row = {{ObjectIdGetDatum(relation)}};
    int index = 1;
    for (const AttrNumber column : columns) {
        row.values[index] = RegcolumnDatum(relation, column);
        row.nulls[index++] = column == InvalidAttrNumber;
    }
    return row;
}

Declaration ToDeclaration(const Row& row) {
    return {row.relation(0), row.column(1), row.column(2)};
}

StoredType ToType(const Row& row) {
    return {row.relation(0), row.column(1), row.column(2), row.column(3)};
}

StoredRule ToRule(const Row& row) {
    return {row.string(0), row.relation(1), row.relation(2), DatumGetInt16(row.values[3]), row.string(4)};
}

}  // namespace

// Not by its name: the event triggers come here, and must survive a rename of the schema.
Oid Schema() {
    Relation extensions = table_open(ExtensionRelationId, AccessShareLock);
    ScanKeyData key;
    ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ, CStringGetDatum("acer"));
    SysScanDesc scan = systable_beginscan(extensions, ExtensionNameIndexId, true, nullptr, 1, &key);
    HeapTuple tuple = systable_getnext(scan);
    if (tuple == nullptr) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT), errmsg("extension \"acer\" does not exist"));
    }
    const Oid schema = reinterpret_cast<Form_pg_extension>(GETSTRUCT(tuple))->extnamespace;
    systable_endscan(scan);
    table_close(extensions, AccessShareLock);
    return schema;
}

Snapshot TakeSnapshot() {
    InvalidateCatalogSnapshot();
    return RegisterSnapshot(GetCatalogSnapshot(ExtensionRelationId));
}

List* Declarations(Snapshot snapshot) {
    return Select({kDeclarations}, 0, snapshot, ToDeclaration);
}

List* Rules(Snapshot snapshot) {
    return Select({kRules}, 0, snapshot, ToRule);
}

List* RulesProducing(Oid relation) {
    return Select(kRulesByProduct, ObjectIdGetDatum(relation), nullptr, ToRule);
}

const Declaration* FindDeclaration(Oid relation) {
    return Find(kDeclarationByRelation, ObjectIdGetDatum(relation), ToDeclaration);
}

const StoredType* FindType(Oid relation) {
    return Find(kTypeByRelation, ObjectIdGetDatum(relation), ToType);
}

const StoredRule* FindRule(const char* name) {
    return Find(kRuleByName, CStringGetTextDatum(name), ToRule);
}

bool IsProduced(Oid relation) {
    return Find(kRulesByProduct, ObjectIdGetDatum(relation), ToRule) != nullptr;
}

void Put(const Declaration& declaration) {
    RemoveDeclaration(declaration.relation);
    Insert(kDeclarations, RowOfColumns(declaration.relation, {declaration.probability, declaration.id}));
}

void Put(const StoredType& type) {
    RemoveType(type.relation);
    Insert(kTypes, RowOfColumns(type.relation, {type.probability, type.low, type.high}));
}

void Put(const StoredRule& rule) {
    const Datum name = CStringGetTextDatum(rule.name);
    Delete(kRuleByName, name);
    Insert(kRules, {{name, ObjectIdGetDatum(rule.produces), ObjectIdGetDatum(rule.view),
                     Int16GetDatum(rule.format), CStringGetTextDatum(rule.statement)}});
}

void RemoveDeclaration(Oid relation) {
    Delete(kDeclarationByRelation, ObjectIdGetDatum(relation));
}

void RemoveType(Oid relation) {
    Delete(kTypeByRelation, ObjectIdGetDatum(relation));
}

void RemoveRule(Oid view) {
    Delete(kRuleByView, ObjectIdGetDatum(view));
}

}  // namespace acer::store
