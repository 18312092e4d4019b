#include "watch/changes/catalog_dependencies.h"

#include "pg/trees/deep_walk.h"
#include "rules/catalog/reach.h"
#include "rules/storage/own_table.h"
#include "watch/locality/object_versions.h"

extern "C" {
#include "utils/syscache.h"
}

namespace acer {
namespace {

// For check_functions_in_node().
bool IsUsersFunction(Oid function, void*) {
    return function >= FirstNormalObjectId && get_func_namespace(function) != store::Schema();
}

}  // namespace

void CatalogDependencies::AddRelation(Oid relation) {
    if (!OidIsValid(relation) || !relations.insert(relation).second) {
        return;
    }
    for (AttrNumber column = 1; get_attname(relation, column, true) != nullptr; ++column) {
        AddType(get_atttype(relation, column));
    }
    if (get_rel_relkind(relation) == RELKIND_VIEW) {
        AddQuery(StoredQueryOf(relation, nullptr));
    }
}

void CatalogDependencies::AddQuery(const Query* query) {
    WalkDeep(query, [&](Node* node, int) {
        AddNode(node);
        return true;
    });
}

void CatalogDependencies::AddNode(Node* node) {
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

void CatalogDependencies::AddType(Oid type) {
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

}  // namespace acer
