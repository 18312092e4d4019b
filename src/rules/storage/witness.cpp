#include "rules/storage/witness.h"

#include "pg/trees/nodes.h"
#include "query/frontend/view.h"
#include "rules/storage/inert_policy.h"
#include "rules/storage/relations.h"

extern "C" {
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_trigger.h"
#include "commands/defrem.h"
#include "commands/policy.h"
#include "commands/trigger.h"
}

namespace acer {
namespace {

constexpr const char* kName = "acer uncertain";

// Index names must be unique in their schema, so kName is only a prefix here.
Oid WitnessIndexOf(Oid view) {
    Relation relation = table_open(view, AccessShareLock);
    const List* indexes = RelationGetIndexList(relation);
    table_close(relation, NoLock);
    for (int i = 0; i < list_length(indexes); ++i) {
        const char* name = get_rel_name(list_nth_oid(indexes, i));
        if (name != nullptr && std::string_view(name).starts_with(kName)) {
            return list_nth_oid(indexes, i);
        }
    }
    return InvalidOid;
}

// If the witness is missing, classId still says which kind the relation would have.
ObjectAddress WitnessOf(Oid relation) {
    switch (get_rel_relkind(relation)) {
        case RELKIND_RELATION:
        case RELKIND_PARTITIONED_TABLE:
            return {PolicyRelationId, get_relation_policy_oid(relation, kName, true), 0};
        case RELKIND_VIEW:
        case RELKIND_FOREIGN_TABLE:
            return {TriggerRelationId, get_trigger_oid(relation, kName, true), 0};
        case RELKIND_MATVIEW:
            return {RelationRelationId, WitnessIndexOf(relation), 0};
        default:
            return {};
    }
}

}  // namespace

bool HasWitness(Oid relation) {
    return OidIsValid(WitnessOf(relation).objectId);
}

void AddWitness(Oid relation) {
    const ObjectAddress witness = WitnessOf(relation);
    if (OidIsValid(witness.objectId)) {
        return;
    }
    if (witness.classId == PolicyRelationId) {
        CreateInertPolicy(relation, kName, makeBoolConst(false, false));
    } else if (witness.classId == TriggerRelationId) {
        RunUtility(
            psprintf("CREATE TRIGGER %s BEFORE UPDATE ON %s WHEN (false) "
                     "EXECUTE FUNCTION pg_catalog.suppress_redundant_updates_trigger()",
                     quote_identifier(kName), QualifiedName(relation)));
    } else if (witness.classId == RelationRelationId) {
        const char* name = ChooseRelationName(kName, nullptr, "view", get_rel_namespace(relation), false);
        RunUtility(psprintf("CREATE INDEX %s ON %s ((true)) WHERE false", quote_identifier(name),
                            QualifiedName(relation)));
    }
}

void RemoveWitness(Oid relation) {
    if (const ObjectAddress witness = WitnessOf(relation); OidIsValid(witness.objectId)) {
        performDeletion(&witness, DROP_RESTRICT, 0);
        CommandCounterIncrement();
    }
}

}  // namespace acer
