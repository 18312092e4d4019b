#include "watch/changes/users_writes.h"

#include "pg/runtime/arguments.h"
#include "rules/storage/relations.h"
#include "watch/changes/change_log.h"
#include "watch/changes/triggers.h"
#include "watch/storage/quiet_table.h"
#include "watch/storage/store.h"
#include "watch/storage/subscriber.h"

extern "C" {
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "utils/datum.h"
#include "utils/snapmgr.h"
}

// The functions of this namespace may raise a server error.
namespace acer {
namespace {

// The columns that the rules fill, numbered as in one partition of the type. Cached in fn_extra.
struct FilledColumns {
    Oid type;  // InvalidOid if the trigger is none of a watch's
    std::span<AttrNumber> attributes;
    std::span<AttrNumber> all;
};

FilledColumns FilledColumnsOf(Oid type, Oid table) {
    return pg::Enter([&] {
        const EventColumns columns = EventColumns::Of(type);
        std::vector<AttrNumber> filled = columns.attributes;
        std::ranges::remove_copy(columns.probabilities(), std::back_inserter(filled), InvalidAttrNumber);
        return pg::Call([&] {
            const std::span own(palloc_array(AttrNumber, filled.size()), filled.size());
            std::ranges::transform(filled, own.begin(),
                                   [&](AttrNumber column) { return ColumnInChild(type, column, table); });
            return FilledColumns{type, own.first(columns.attributes.size()), own};
        });
    });
}

const FilledColumns& KeptColumns(FunctionCallInfo fcinfo, const TriggerData* call) {
    if (fcinfo->flinfo->fn_extra == nullptr) {
        MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
        // What a subscription writes is the publisher's refresh.
        const Oid watched = WatchedTypeOf(call);
        const Oid type =
            OidIsValid(watched) && SubscriptionFilling(watched) == nullptr ? watched : InvalidOid;
        fcinfo->flinfo->fn_extra = pg::New(
            OidIsValid(type) ? FilledColumnsOf(type, RelationGetRelid(call->tg_relation)) : FilledColumns{});
        MemoryContextSwitchTo(caller);
    }
    return *static_cast<FilledColumns*>(fcinfo->flinfo->fn_extra);
}

void NoteDeleted(const FilledColumns& columns, TupleTableSlot* event) {
    slot_getallattrs(event);
    quiet::Add(columns.type, {Quiet::kDeleted, quiet::kNoPlace, GetCurrentTransactionStartTimestamp(),
                              quiet::Values::Of(event, columns.attributes)});
}

bool Differ(TupleTableSlot* before, TupleTableSlot* after, std::span<const AttrNumber> columns) {
    slot_getallattrs(before);
    slot_getallattrs(after);
    return std::ranges::any_of(columns, [&](AttrNumber number) {
        const int i = number - 1;
        const Form_pg_attribute column = TupleDescAttr(before->tts_tupleDescriptor, i);
        return before->tts_isnull[i] != after->tts_isnull[i] ||
               (!before->tts_isnull[i] && !datum_image_eq(before->tts_values[i], after->tts_values[i],
                                                          column->attbyval, column->attlen));
    });
}

void CoverPartition(const RangeVar* name) {
    const Oid table = RangeVarGetRelid(name, NoLock, true);
    const List* above = get_rel_relispartition(table) ? AncestorsOf(table) : NIL;
    for (int i = 0; i < list_length(above); ++i) {
        if (const Oid type = list_nth_oid(above, i); store::IsUpdated() && store::IsWatched(type)) {
            AddOwnTriggers(type, table);
        }
    }
}

void CoverUpgradedType(const RangeVar* name) {
    const Oid type = RangeVarGetRelid(name, NoLock, true);
    const Watch* watch = OidIsValid(type) && store::IsUpdated() ? store::FindWatch(type) : nullptr;
    if (watch != nullptr && watch->is_upgraded) {
        AddOwnTriggers(type, type);
    }
}

}  // namespace

// Reads the partitions too, since one that was made while no event trigger fired has no trigger for TRUNCATE.
void NoteAllDeleted(Oid type, Oid top) {
    const List* tables = get_rel_relkind(top) == RELKIND_PARTITIONED_TABLE
                             ? find_all_inheritors(top, AccessShareLock, nullptr)
                             : list_make1_oid(top);
    Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
    MemoryContext row_memory =
        AllocSetContextCreate(CurrentMemoryContext, "acer deleted event", ALLOCSET_DEFAULT_SIZES);
    for (int i = 0; i < list_length(tables); ++i) {
        if (get_rel_relkind(list_nth_oid(tables, i)) != RELKIND_RELATION) {
            continue;
        }
        const FilledColumns columns = FilledColumnsOf(type, list_nth_oid(tables, i));
        Relation table = table_open(list_nth_oid(tables, i), AccessShareLock);
        TupleTableSlot* event = table_slot_create(table, nullptr);
        TableScanDesc scan = table_beginscan(table, snapshot, 0, nullptr);
        while (table_scan_getnextslot(scan, ForwardScanDirection, event)) {
            CHECK_FOR_INTERRUPTS();
            MemoryContext caller = MemoryContextSwitchTo(row_memory);
            NoteDeleted(columns, event);
            MemoryContextSwitchTo(caller);
            MemoryContextReset(row_memory);
        }
        table_endscan(scan);
        ExecDropSingleTupleTableSlot(event);
        table_close(table, NoLock);
    }
    MemoryContextDelete(row_memory);
    UnregisterSnapshot(snapshot);
}

ACER_FUNCTION(acer_note_event) {
    if (!CALLED_AS_TRIGGER(fcinfo)) {
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("acer._note_event must be called as a trigger"));
    }
    const auto* call = As<TriggerData>(fcinfo->context);
    const TriggerEvent event = call->tg_event;
    const FilledColumns& columns = KeptColumns(fcinfo, call);
    const bool is_done_row = TRIGGER_FIRED_FOR_ROW(event) && TRIGGER_FIRED_AFTER(event);
    if (!OidIsValid(columns.type) || !(is_done_row || TRIGGER_FIRED_BY_TRUNCATE(event))) {
        return PointerGetDatum(nullptr);
    }
    if (TRIGGER_FIRED_BY_TRUNCATE(event)) {
        NoteAllDeleted(columns.type, RelationGetRelid(call->tg_relation));
    } else if (TRIGGER_FIRED_BY_DELETE(event)) {
        NoteDeleted(columns, call->tg_trigslot);
    } else if (TRIGGER_FIRED_BY_INSERT(event) || Differ(call->tg_trigslot, call->tg_newslot, columns.all)) {
        pg::Enter([&] { NoteWriteToType(columns.type); });
    }
    return PointerGetDatum(nullptr);
}

// The event trigger that gives a watch's triggers to tables that hold its events and lack them. Those are new
// partitions, and the types in a dump by release 0.1.0, which enables each of their triggers after making it.
ACER_FUNCTION(acer_cover_table) {
    const Node* command = EventTriggerCommand(fcinfo);
    for (const CreateStmt* table :
         Each<CreateStmt>(IsA(command, CreateSchemaStmt) ? As<CreateSchemaStmt>(command)->schemaElts
                                                         : list_make1(As(command)))) {
        if (IsA(table, CreateStmt) && table->partbound != nullptr) {
            CoverPartition(table->relation);
        }
    }
    const auto* change = As<AlterTableStmt>(command);
    for (const AlterTableCmd* step : Each<AlterTableCmd>(IsA(command, AlterTableStmt) ? change->cmds : NIL)) {
        if (step->subtype == AT_AttachPartition) {
            CoverPartition(castNode(PartitionCmd, step->def)->name);
        } else if (step->subtype == AT_EnableAlwaysTrig) {
            CoverUpgradedType(change->relation);
        }
    }
    PG_RETURN_VOID();
}

}  // namespace acer
