// The event triggers that keep the stored rules and declarations true to the users' DDL. They fire for
// everybody, so they need no privileges, use no search_path, and touch only the rows of relations that the
// command has locked.
#include "pg/arguments.h"
#include "pg/nodes.h"
#include "rules/declaration.h"
#include "rules/relations.h"
#include "rules/store.h"
#include "rules/type_hooks.h"

extern "C" {
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "commands/tablecmds.h"
#include "executor/spi.h"
}

namespace acer {
namespace {

using pg::Each;

void ForgetRelation(Oid relation) {
    store::RemoveRule(relation);
    store::RemoveType(relation);
    store::RemoveDeclaration(relation);
    type_hooks.dropped(relation);
}

// A column that goes with its type is let go, since that may be another user's drop. The declaration stays,
// and fails whoever needs it: to forget it would make the events certain.
void RefuseDeclaredColumn(Oid relation, AttrNumber column) {
    const Declaration* declaration = store::FindDeclaration(relation);
    if (declaration != nullptr && (column == declaration->probability || column == declaration->id)) {
        ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
                errmsg("cannot drop the %s column of uncertain relation \"%s\"",
                       column == declaration->id ? "id" : "probability", get_rel_name(relation)),
                errhint("First call acer.declare_certain, or acer.declare_uncertain with another column."));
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

// The owner of a rule's view can change the rule, which runs as the owner of the table.
void HandOverRules(Oid table) {
    for (const StoredRule* rule : Each<StoredRule>(store::RulesProducing(table))) {
        LockRelationOid(rule->view, AccessExclusiveLock);
        if (RelationExists(rule->view)) {
            // As for a table's indexes, "recursing" leaves out the checks of privileges.
            ATExecChangeOwner(rule->view, OwnerOf(table), true, AccessExclusiveLock);
            CommandCounterIncrement();
        }
    }
}

}  // namespace

ACER_FUNCTION(acer_after_drop) {
    const bool by_alter_table = IsA(EventTriggerCommand(fcinfo), AlterTableStmt);
    SPI_connect();
    // Not read-only, because DROP INDEX CONCURRENTLY leaves no snapshot to borrow.
    SPI_execute("SELECT classid, objid, objsubid FROM pg_catalog.pg_event_trigger_dropped_objects()", false,
                0);
    const SPITupleTable* dropped = SPI_tuptable;
    for (uint64 row = 0; row < dropped->numvals; ++row) {
        Datum values[3];
        bool nulls[3];
        heap_deform_tuple(dropped->vals[row], dropped->tupdesc, values, nulls);
        if (DatumGetObjectId(values[0]) != RelationRelationId) {
            continue;
        }
        const Oid relation = DatumGetObjectId(values[1]);
        if (const int32 column = DatumGetInt32(values[2]); column == 0) {
            ForgetRelation(relation);
        } else if (by_alter_table) {
            RefuseDeclaredColumn(relation, column);
        }
    }
    SPI_finish();
    PG_RETURN_VOID();
}

ACER_FUNCTION(acer_after_alter) {
    const auto* command = pg::As<AlterTableStmt>(EventTriggerCommand(fcinfo));
    if (!IsA(command, AlterTableStmt)) {
        PG_RETURN_VOID();
    }
    for (const AlterTableCmd* step : Each<AlterTableCmd>(command->cmds)) {
        if (step->subtype != AT_AlterColumnType && step->subtype != AT_ChangeOwner) {
            continue;
        }
        const Oid table = RangeVarGetRelid(command->relation, NoLock, true);
        if (OidIsValid(table) && step->subtype == AT_AlterColumnType) {
            CheckRetypedColumn(table, step->name);
        } else if (OidIsValid(table)) {
            HandOverRules(table);
        }
    }
    PG_RETURN_VOID();
}

}  // namespace acer
