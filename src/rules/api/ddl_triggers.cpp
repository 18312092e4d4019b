// The event triggers that keep the stored rules and declarations true to the users' DDL. They fire for
// everybody, so they need no privileges, use no search_path, and touch only relations that the command has
// locked.
#include <span>

#include "pg/runtime/arguments.h"
#include "pg/trees/nodes.h"
#include "query/citus/citus_tables.h"
#include "rules/api/type_hooks.h"
#include "rules/catalog/declaration.h"
#include "rules/catalog/store.h"
#include "rules/storage/own_table.h"

extern "C" {
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_policy.h"
#include "executor/spi.h"
}

namespace acer {
namespace {

// Refuses an ALTER TABLE that drops a declared column. A column that is dropped by cascade from its data type
// is allowed to go, since that may be another user's DROP. The declaration then stays, and raises an error
// when used: forgetting it would make the events certain.
void RefuseDroppedColumn(Oid relation) {
    const Declaration* declaration = store::FindDeclaration(relation);
    if (declaration == nullptr) {
        return;
    }
    const bool has_probability = declaration->probability != InvalidAttrNumber;
    if (!has_probability || declaration->id == Declaration::kLostColumn) {
        ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
                errmsg("cannot drop the %s column of uncertain relation \"%s\"",
                       has_probability ? "id" : "probability", get_rel_name(relation)),
                errhint("First call acer.declare_certain, or acer.declare_uncertain with another column."));
    }
}

// Citus replaces a table with DROP ... CASCADE, which the user has not asked for. `dropped` is the result of
// the query in acer_after_drop.
void RefuseLossByCitus(const char* rule, const SPITupleTable* dropped) {
    for (HeapTuple tuple : std::span(dropped->vals, dropped->numvals)) {
        store::Row row;
        heap_deform_tuple(tuple, dropped->tupdesc, row.values, row.nulls);
        const bool is_named_table = row.relation(0) == RelationRelationId && DatumGetBool(row.values[3]);
        if (is_named_table && citus::IsBeingReplaced(get_namespace_oid(row.string(4), true), row.string(5))) {
            ereport(
                ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
                errmsg("Citus cannot replace table \"%s\", because rule \"%s\" reads it", row.string(5),
                       rule),
                errhint("In one transaction: drop the rule, change the table, and create the rule again."));
        }
    }
}

// CASCADE drops a rule with what it uses. A DROP POLICY may have been meant for row security alone, so
// after that the rule stays listed, as lost.
void ForgetCascadedRule(const char* schema, const char* table_name, const char* policy,
                        const SPITupleTable* dropped) {
    const Oid table = get_relname_relid(table_name, get_namespace_oid(schema, true));
    if (!OidIsValid(table)) {
        return;
    }
    for (const StoredRule* rule : Each<StoredRule>(store::RulesIn(Labels::Of(table), nullptr))) {
        if (rule->policy == nullptr && strcmp(PolicyNameOf(rule->name), policy) == 0) {
            if (citus::IsLoaded()) {
                RefuseLossByCitus(rule->name, dropped);
            }
            store::RemoveRule(*rule);
            store::ReleaseUnlessProduced(table);
        }
    }
}

void CheckRetypedColumn(Oid table, const char* name) {
    const List* family = find_all_inheritors(table, NoLock, nullptr);
    for (int i = 0; i < list_length(family); ++i) {
        const Oid relation = list_nth_oid(family, i);
        const Declaration* declaration = store::FindDeclaration(relation);
        const AttrNumber column = get_attnum(relation, name);
        if (declaration != nullptr && (column == declaration->probability || column == declaration->id)) {
            CheckDeclaration(*declaration);
        }
    }
}

}  // namespace

ACER_FUNCTION(acer_after_drop) {
    const bool by_alter_table = IsA(EventTriggerCommand(fcinfo), AlterTableStmt);
    if (!store::IsUpdated()) {
        PG_RETURN_VOID();
    }
    SPI_connect();
    // Not read-only, because DROP INDEX CONCURRENTLY leaves no snapshot to borrow.
    SPI_execute(
        "SELECT classid, objid, objsubid, original, address_names[1], address_names[2], address_names[3] "
        "FROM pg_catalog.pg_event_trigger_dropped_objects()",
        false, 0);
    const SPITupleTable* dropped = SPI_tuptable;
    for (HeapTuple tuple : std::span(dropped->vals, dropped->numvals)) {
        store::Row row;
        heap_deform_tuple(tuple, dropped->tupdesc, row.values, row.nulls);
        const Oid catalog = row.relation(0);
        const bool is_column = DatumGetInt32(row.values[2]) != 0;
        if (catalog == PolicyRelationId && !DatumGetBool(row.values[3])) {
            ForgetCascadedRule(row.string(4), row.string(5), row.string(6), dropped);
        } else if (catalog == RelationRelationId && !is_column) {
            type_hooks.dropped(row.relation(1));
        } else if (catalog == RelationRelationId && by_alter_table) {
            RefuseDroppedColumn(row.relation(1));
        }
    }
    SPI_finish();
    PG_RETURN_VOID();
}

ACER_FUNCTION(acer_after_alter) {
    const auto* command = As<AlterTableStmt>(EventTriggerCommand(fcinfo));
    if (!IsA(command, AlterTableStmt) || !store::IsUpdated()) {
        PG_RETURN_VOID();
    }
    for (const AlterTableCmd* step : Each<AlterTableCmd>(command->cmds)) {
        const Oid table = step->subtype == AT_AlterColumnType
                              ? RangeVarGetRelid(command->relation, NoLock, true)
                              : InvalidOid;
        if (OidIsValid(table)) {
            CheckRetypedColumn(table, step->name);
        }
    }
    PG_RETURN_VOID();
}

}  // namespace acer
