#include "rules/storage/replica_identity.h"

#include "query/frontend/view.h"
#include "rules/storage/relations.h"

extern "C" {
#include "access/table.h"
#include "catalog/pg_publication.h"
}

namespace acer {
namespace {

bool LacksIdentity(Relation table) {
    return table->rd_rel->relkind == RELKIND_RELATION &&
           table->rd_rel->relreplident == REPLICA_IDENTITY_DEFAULT &&
           !OidIsValid(RelationGetReplicaIndex(table));
}

bool NeedsIdentity(Relation table) {
    PublicationDesc publications;
    RelationBuildPublicationDesc(table, &publications);
    return publications.pubactions.pubupdate || publications.pubactions.pubdelete;
}

}  // namespace

void GiveReplicaIdentity(Oid table) {
    Relation relation = table_open(table, AccessShareLock);
    const bool lacks = LacksIdentity(relation);
    table_close(relation, NoLock);
    if (lacks) {
        RunUtility(psprintf("ALTER TABLE ONLY %s REPLICA IDENTITY FULL", QualifiedName(table)));
    }
}

void GiveReplicaIdentityIfPublished(Oid table) {
    Relation relation = table_open(table, AccessShareLock);
    // ALTER TABLE refuses a table that a query of this session has open, or a partition of another owner.
    const bool is_due = LacksIdentity(relation) && NeedsIdentity(relation) && relation->rd_refcnt == 1 &&
                        has_privs_of_role(GetUserId(), relation->rd_rel->relowner);
    table_close(relation, NoLock);
    if (is_due && ConditionalLockRelationOid(table, AccessExclusiveLock)) {
        GiveReplicaIdentity(table);
    }
}

}  // namespace acer
