// The triggers that restore the rows of acer's own tables from a dump of the whole database (see inlet.h),
// and that let only those tables' owner write to them.
#include "dump/inlet.h"
#include "dump/label_provider.h"
#include "pg/runtime/arguments.h"
#include "query/frontend/view.h"
#include "rules/storage/own_table.h"
#include "watch/alerts/alert_columns.h"
#include "watch/alerts/alerts.h"
#include "watch/storage/quiet_table.h"
#include "watch/storage/state.h"
#include "watch/storage/store.h"

extern "C" {
#include "catalog/namespace.h"
#include "catalog/pg_trigger.h"
#include "utils/timestamp.h"
}

namespace acer {
namespace {

// The names of acer's triggers on the table that are not ENABLE ALWAYS.
List* TriggersNotEnabledAlways(Oid table) {
    Relation relation = table_open(table, NoLock);
    const TriggerDesc* triggers = relation->trigdesc;
    List* names = NIL;
    for (int i = 0; triggers != nullptr && i < triggers->numtriggers; ++i) {
        const Trigger& trigger = triggers->triggers[i];
        if (trigger.tgenabled != TRIGGER_FIRES_ALWAYS &&
            get_func_namespace(trigger.tgfoid) == store::Schema()) {
            names = lappend(names, pstrdup(trigger.tgname));
        }
    }
    table_close(relation, NoLock);
    return names;
}

}  // namespace

ACER_FUNCTION(acer_restore_alert) {
    const InletRow row(fcinfo);
    if (const Oid type = row.RelationIn("event_type"); OidIsValid(type)) {
        const NullableDatum renamed = row.OptionalValue("renamed");
        const Datum columns = ColumnsBehind(type, DatumGetJsonbP(row.Value("event")),
                                            renamed.isnull ? nullptr : DatumGetJsonbP(renamed.value));
        RestoreAlert({{row.Value("id"), row.Value("at"), ObjectIdGetDatum(type), row.Value("change"),
                       row.Value("event"), row.Value("probability"), columns}});
    }
    return PointerGetDatum(nullptr);
}

// A quiet event's `place` may be a hash of OIDs, which a restore changes, so the first refresh recomputes it.
ACER_FUNCTION(acer_restore_quiet_event) {
    const InletRow row(fcinfo);
    if (const Oid type = row.RelationIn("event_type"); OidIsValid(type)) {
        const auto reason = static_cast<Quiet>(DatumGetChar(row.Value("reason")));
        quiet::Add(type, {reason,
                          reason == Quiet::kCooling ? DatumGetFloat8(row.Value("place")) : quiet::kNoPlace,
                          DatumGetTimestampTz(row.Value("since")),
                          {row.Value("event")},
                          DatumGetFloat8(row.Value("date"))});
    }
    return PointerGetDatum(nullptr);
}

// Labels are usually restored with their relation, but not under --no-security-labels or --data-only.
ACER_FUNCTION(acer_restore_labels) {
    const InletRow row(fcinfo);
    const Oid relation = row.LockRelationIn("relation");
    if (!OidIsValid(relation)) {
        return PointerGetDatum(nullptr);
    }
    if (Labels::Of(relation).items == NIL) {
        Labels labels{relation};
        labels.Parse(row.Text("label"));
        for (size_t role = 0; role < kColumnLabels.size(); ++role) {
            const char* column = row.OptionalText(kColumnLabels[role]);
            labels.columns[role] = column != nullptr ? ColumnNamed(relation, column) : InvalidAttrNumber;
        }
        CheckLabel(labels);
        labels.Write();
    }
    if (store::IsWatched(relation)) {
        store::NoteAlertsRestored(relation);
    }
    return PointerGetDatum(nullptr);
}

// Refuses writes by anyone but the table's owner. Privileges would not suffice, since pg_write_all_data has
// them all. acer's own writes fire no triggers.
ACER_FUNCTION(acer_refuse_write) {
    if (!CALLED_AS_TRIGGER(fcinfo)) {
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("function must be called as a trigger"));
    }
    const Relation table = As<TriggerData>(fcinfo->context)->tg_relation;
    if (!has_privs_of_role(GetUserId(), table->rd_rel->relowner)) {
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied for table %s", RelationGetRelationName(table)),
                errdetail("Only the owner of extension \"acer\" may write to it."));
    }
    return PointerGetDatum(nullptr);
}

// The event trigger that undoes what a restore with --disable-triggers does to acer's triggers. With its
// trigger disabled, an inlet would keep its rows where anybody can read them. And after ENABLE TRIGGER ALL, a
// watch's triggers would no longer fire for replicated changes.
ACER_FUNCTION(acer_keep_triggers) {
    const auto* command = As<AlterTableStmt>(EventTriggerCommand(fcinfo));
    bool enables = false;
    bool disables = false;
    for (const AlterTableCmd* step :
         Each<AlterTableCmd>(IsA(command, AlterTableStmt) ? command->cmds : NIL)) {
        enables |= step->subtype == AT_EnableTrigAll || step->subtype == AT_EnableTrigUser;
        disables |= step->subtype == AT_DisableTrigAll || step->subtype == AT_DisableTrigUser;
    }
    const Oid table = enables || disables ? RangeVarGetRelid(command->relation, NoLock, true) : InvalidOid;
    if (OidIsValid(table) && (!disables || get_rel_namespace(table) == store::Schema())) {
        for (const char* trigger : Each<char>(TriggersNotEnabledAlways(table))) {
            RunUtility(psprintf("ALTER TABLE %s%s ENABLE ALWAYS TRIGGER %s",
                                command->relation->inh ? "" : "ONLY ", QualifiedName(table),
                                quote_identifier(trigger)));
        }
    }
    PG_RETURN_VOID();
}

}  // namespace acer
