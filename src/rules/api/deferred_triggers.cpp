// The server decides whether a trigger can be deferred from the relcache's TriggerDesc, which a command
// copies as it starts. So tgdeferrable is cleared there while writing. If the entry is rebuilt just before
// the copy, the server refuses the deferred event, and nothing runs with the wrong rights.
#include "rules/api/deferred_triggers.h"

#include <span>

#include "pg/runtime/guard.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "utils/fmgroids.h"
}

namespace acer {
namespace {

std::span<Trigger> TriggersOf(Relation table) {
    const TriggerDesc* all = table->trigdesc;
    return all != nullptr ? std::span(all->triggers, all->numtriggers) : std::span<Trigger>();
}

bool WritesReferringTable(const Trigger& trigger) {
    switch (trigger.tgfoid) {
        case F_RI_FKEY_CASCADE_DEL:
        case F_RI_FKEY_CASCADE_UPD:
        case F_RI_FKEY_SETNULL_DEL:
        case F_RI_FKEY_SETNULL_UPD:
        case F_RI_FKEY_SETDEFAULT_DEL:
        case F_RI_FKEY_SETDEFAULT_UPD:
            return true;
        default:
            return false;
    }
}

// Raises no error.
void MakeDeferrable(const List* relations, const List* triggers) {
    for (Relation relation : Each<RelationData>(relations)) {
        for (Trigger& trigger : TriggersOf(relation)) {
            trigger.tgdeferrable = trigger.tgdeferrable || list_member_oid(triggers, trigger.tgoid);
        }
    }
}

void WriteAndFire(const List* tables, const std::function<void()>& write) {
    EState* estate = CreateExecutorState();
    AfterTriggerBeginQuery();
    write();
    // A foreign key's action is a command too.
    KeepFromDeferring(tables);
    AfterTriggerEndQuery(estate);
    ExecResetTupleTable(estate->es_tupleTable, false);
    ExecCloseResultRelations(estate);
    FreeExecutorState(estate);
}

}  // namespace

List* TablesWithDeferrableTriggers(const List* tables) {
    List* reached = list_copy(tables);
    List* found = NIL;
    for (int i = 0; i < list_length(reached); ++i) {
        Relation table = try_table_open(list_nth_oid(reached, i), AccessShareLock);
        if (table == nullptr) {
            continue;
        }
        List* referring = NIL;
        for (const Trigger& trigger : TriggersOf(table)) {
            found = trigger.tgdeferrable ? list_append_unique_oid(found, RelationGetRelid(table)) : found;
            referring =
                WritesReferringTable(trigger) ? lappend_oid(referring, trigger.tgconstrrelid) : referring;
        }
        table_close(table, NoLock);
        for (int j = 0; j < list_length(referring); ++j) {
            reached = list_concat_unique_oid(
                reached, find_all_inheritors(list_nth_oid(referring, j), AccessShareLock, nullptr));
        }
    }
    return found;
}

void WriteWithoutDeferring(const List* tables, const std::function<void()>& write) {
    List* relations = NIL;
    List* triggers = NIL;
    for (int i = 0; i < list_length(tables); ++i) {
        Relation relation = table_open(list_nth_oid(tables, i), RowExclusiveLock);
        relations = lappend(relations, relation);
        for (const Trigger& trigger : TriggersOf(relation)) {
            triggers = trigger.tgdeferrable ? lappend_oid(triggers, trigger.tgoid) : triggers;
        }
    }
    pg::Enter([&] {
        try {
            pg::Call([&] { WriteAndFire(tables, write); });
        } catch (...) {
            MakeDeferrable(relations, triggers);
            throw;
        }
        MakeDeferrable(relations, triggers);
    });
    for (Relation relation : Each<RelationData>(relations)) {
        table_close(relation, NoLock);
    }
}

void KeepFromDeferring(const List* tables) {
    for (int i = 0; i < list_length(tables); ++i) {
        Relation relation = table_open(list_nth_oid(tables, i), NoLock);
        for (Trigger& trigger : TriggersOf(relation)) {
            trigger.tgdeferrable = false;
        }
        table_close(relation, NoLock);
    }
}

}  // namespace acer
