#include "rules/storage/dependents.h"

#include "rules/storage/own_table.h"

extern "C" {
#include "catalog/objectaddress.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_rewrite.h"
}

namespace acer {
namespace {

// A catalog of objects that each belong to a relation.
struct Attachments {
    Oid catalog;
    AttrNumber id;
    AttrNumber owner;
};

constexpr Attachments kPolicies = {PolicyRelationId, Anum_pg_policy_oid, Anum_pg_policy_polrelid};
constexpr Attachments kViewQueries = {RewriteRelationId, Anum_pg_rewrite_oid, Anum_pg_rewrite_ev_class};

// The relations that have an attachment which depends on `used`.
List* OwnersOf(const Attachments& attachments, Oid used) {
    const List* objects = DependentsOf(RelationRelationId, used, attachments.catalog);
    Relation catalog = table_open(attachments.catalog, AccessShareLock);
    List* owners = NIL;
    for (int i = 0; i < list_length(objects); ++i) {
        CHECK_FOR_INTERRUPTS();
        if (HeapTuple row = get_catalog_object_by_oid(catalog, attachments.id, list_nth_oid(objects, i))) {
            bool is_null = false;
            owners = lappend_oid(owners, DatumGetObjectId(heap_getattr(row, attachments.owner,
                                                                       RelationGetDescr(catalog), &is_null)));
        }
    }
    table_close(catalog, AccessShareLock);
    return owners;
}

}  // namespace

List* DependentsOf(Oid used_catalog, Oid used, Oid catalog) {
    List* objects = NIL;
    CatalogScan scan(DependRelationId, DependReferenceIndexId, nullptr,
                     {Anum_pg_depend_refclassid, used_catalog}, {Anum_pg_depend_refobjid, used});
    while (HeapTuple tuple = scan.Next()) {
        const auto* dependency = reinterpret_cast<Form_pg_depend>(GETSTRUCT(tuple));
        objects = dependency->classid == catalog ? lappend_oid(objects, dependency->objid) : objects;
    }
    return SortUniqueOids(objects);
}

List* PossibleReadersOf(Oid relation) {
    List* read = list_make1_oid(relation);
    List* readers = NIL;
    for (int i = 0; i < list_length(read); ++i) {
        readers = list_concat(readers, OwnersOf(kPolicies, list_nth_oid(read, i)));
        read = list_concat_unique_oid(read, OwnersOf(kViewQueries, list_nth_oid(read, i)));
    }
    return SortUniqueOids(readers);
}

}  // namespace acer
