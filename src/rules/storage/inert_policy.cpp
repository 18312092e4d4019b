#include "rules/storage/inert_policy.h"

#include <array>

#include "pg/trees/query_tree.h"

extern "C" {
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_policy.h"
#include "commands/policy.h"
#include "utils/array.h"
#include "utils/inval.h"
}

namespace acer {

// CreatePolicy() would not do: it takes only an unanalysed statement, and locks out the table's readers.
void CreateInertPolicy(Oid table, const char* name, Node* check) {
    NameData padded;
    namestrcpy(&padded, name);
    if (OidIsValid(get_relation_policy_oid(table, name, true))) {
        ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
                errmsg("policy \"%s\" for table \"%s\" already exists", name, get_rel_name(table)));
    }

    Relation catalog = table_open(PolicyRelationId, RowExclusiveLock);
    const ObjectAddress policy = {PolicyRelationId,
                                  GetNewOidWithIndex(catalog, PolicyOidIndexId, Anum_pg_policy_oid), 0};
    Datum role = ObjectIdGetDatum(ROLE_PG_CHECKPOINT);
    std::array<Datum, Natts_pg_policy> values = {};
    std::array<bool, Natts_pg_policy> nulls = {};
    values[Anum_pg_policy_oid - 1] = ObjectIdGetDatum(policy.objectId);
    values[Anum_pg_policy_polname - 1] = NameGetDatum(&padded);
    values[Anum_pg_policy_polrelid - 1] = ObjectIdGetDatum(table);
    values[Anum_pg_policy_polcmd - 1] = CharGetDatum(ACL_INSERT_CHR);
    values[Anum_pg_policy_polpermissive - 1] = BoolGetDatum(true);
    values[Anum_pg_policy_polroles - 1] =
        PointerGetDatum(construct_array(&role, 1, OIDOID, sizeof(Oid), true, TYPALIGN_INT));
    nulls[Anum_pg_policy_polqual - 1] = true;
    values[Anum_pg_policy_polwithcheck - 1] = CStringGetTextDatum(nodeToString(check));
    CatalogTupleInsert(catalog, heap_form_tuple(RelationGetDescr(catalog), values.data(), nulls.data()));
    table_close(catalog, RowExclusiveLock);

    const ObjectAddress owner = {RelationRelationId, table, 0};
    recordDependencyOn(&policy, &owner, DEPENDENCY_AUTO);
    recordDependencyOnExpr(&policy, check, list_make1(TableEntry(table)), DEPENDENCY_NORMAL);
    InvokeObjectPostCreateHook(PolicyRelationId, policy.objectId, 0);
    CacheInvalidateRelcacheByRelid(table);
    CommandCounterIncrement();
}

void DropPolicy(Oid policy) {
    const ObjectAddress address = {PolicyRelationId, policy, 0};
    performDeletion(&address, DROP_RESTRICT, 0);
    CommandCounterIncrement();
}

}  // namespace acer
