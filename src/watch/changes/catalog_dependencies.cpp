#include "watch/changes/catalog_dependencies.h"

#include "pg/trees/deep_walk.h"
#include "rules/catalog/reach.h"
#include "rules/storage/own_table.h"

extern "C" {
#include "catalog/namespace.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_type.h"
#include "utils/syscache.h"
}

namespace acer {
namespace {

using pg::As;

// Other expressions have the type of an operand, or one of the server's own.
bool MayBringType(const Node* node) {
    return IsA(node, Var) || IsA(node, Const) || IsA(node, FuncExpr) || IsA(node, OpExpr) ||
           IsA(node, Aggref) || IsA(node, WindowFunc) || IsA(node, RowExpr) || IsA(node, ArrayExpr) ||
           IsA(node, RelabelType) || IsA(node, CoerceViaIO) || IsA(node, CoerceToDomain) ||
           IsA(node, ArrayCoerceExpr) || IsA(node, ConvertRowtypeExpr);
}

// For check_functions_in_node().
bool IsUsersFunction(Oid function, void*) {
    return function >= FirstNormalObjectId && get_func_namespace(function) != store::Schema();
}

// Calls `visit` with each of the relation's rows in pg_attribute, but for those of system columns.
template <typename Visit>
void ForEachColumn(Oid relation, Visit visit) {
    for (AttrNumber column = 1;
         HeapTuple row = SearchSysCache2(ATTNUM, ObjectIdGetDatum(relation), Int16GetDatum(column));
         ++column) {
        visit(row);
        ReleaseSysCache(row);
    }
}

uint64_t VersionOfConstraints(Oid domain) {
    Relation catalog = table_open(ConstraintRelationId, AccessShareLock);
    ScanKeyData key;
    ScanKeyInit(&key, Anum_pg_constraint_contypid, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(domain));
    SysScanDesc scan = systable_beginscan(catalog, ConstraintTypidIndexId, true, nullptr, 1, &key);
    uint64_t version = 0;
    while (HeapTuple row = systable_getnext(scan)) {
        version += VersionOfRow(row);
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return version;
}

}  // namespace

void Ingredients::AddRelation(Oid relation) {
    if (!OidIsValid(relation) || !relations.insert(relation).second) {
        return;
    }
    ForEachColumn(relation, [&](HeapTuple row) {
        AddType(reinterpret_cast<Form_pg_attribute>(GETSTRUCT(row))->atttypid);
    });
    if (get_rel_relkind(relation) == RELKIND_VIEW) {
        AddQuery(StoredQueryOf(relation, nullptr));
    }
}

void Ingredients::AddQuery(const Query* query) {
    WalkDeep(query, [&](Node* node, int) {
        AddNode(node);
        return true;
    });
}

void Ingredients::AddNode(Node* node) {
    runs_users_code = runs_users_code || check_functions_in_node(node, IsUsersFunction, nullptr);
    const auto* constant = IsA(node, Const) ? As<Const>(node) : nullptr;
    const Oid type = MayBringType(node) ? pg::TypeOf(node) : InvalidOid;
    if (constant != nullptr && type == REGCLASSOID) {
        AddRelation(DatumGetObjectId(constant->constvalue));
    } else if (constant != nullptr && type == REGTYPEOID) {
        AddType(DatumGetObjectId(constant->constvalue));
    } else if (constant != nullptr && type == REGPROCEDUREOID) {
        runs_users_code |= IsUsersFunction(DatumGetObjectId(constant->constvalue), nullptr);
    } else {
        AddType(type);
    }
}

void Ingredients::AddType(Oid type) {
    may_name_anything |=
        type == REGCLASSOID || type == REGCLASSARRAYOID || type == REGTYPEOID || type == REGTYPEARRAYOID;
    if (type < FirstNormalObjectId || !types.insert(type).second) {
        return;
    }
    check_stack_depth();
    if (HeapTuple row = SearchSysCacheCopy1(TYPEOID, ObjectIdGetDatum(type))) {
        const auto* form = reinterpret_cast<Form_pg_type>(GETSTRUCT(row));
        // A domain's checks may call anything.
        runs_users_code |= form->typtype == TYPTYPE_DOMAIN;
        AddRelation(form->typrelid);
        for (const Oid part :
             {form->typbasetype, form->typelem, get_range_subtype(type), get_multirange_range(type)}) {
            AddType(part);
        }
    }
}

uint64_t VersionOfUsersTypes() {
    Relation catalog = table_open(TypeRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, nullptr, 0, nullptr);
    uint64_t version = 0;
    while (HeapTuple row = systable_getnext(scan)) {
        CHECK_FOR_INTERRUPTS();
        const auto* type = reinterpret_cast<Form_pg_type>(GETSTRUCT(row));
        if (type->oid < FirstNormalObjectId || OidIsValid(type->typelem) ||
            (OidIsValid(type->typrelid) && get_rel_relkind(type->typrelid) != RELKIND_COMPOSITE_TYPE) ||
            isAnyTempNamespace(type->typnamespace)) {
            continue;
        }
        version += VersionOfRow(row);
        if (OidIsValid(type->typrelid)) {
            ForEachColumn(type->typrelid, [&](HeapTuple column) { version += VersionOfRow(column); });
        } else if (type->typtype == TYPTYPE_DOMAIN) {
            version += VersionOfConstraints(type->oid);
        }
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return version;
}

}  // namespace acer
