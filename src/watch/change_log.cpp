#include "watch/change_log.h"

#include <list>

#include "pg/arguments.h"
#include "pg/memory.h"
#include "rules/own_table.h"
#include "watch/store.h"

extern "C" {
#include "access/xact.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
}

namespace acer {
namespace {

constexpr store::Table kChanges = {"watch_changes", 4, 1};
constexpr store::Path kChangesByType = {kChanges, "watch_changes_event_type_idx", 1};
constexpr int kFirstColumnArgument = 2;

// What this transaction has changed. The changes of a savepoint that was rolled back stay: they only cost.
struct Pending {
    Oid type;
    Oid source;
    std::vector<ValueSet> columns;
    int64 rows = 0;
    // If a refresh has seen them, they are still needed should that be rolled back.
    SubTransactionId consumed_in = InvalidSubTransactionId;
};

std::list<Pending> pending;
// Rises whenever an entry may no longer be added to.
uint64 generation = 1;
Oid type_being_written = InvalidOid;

void WritePending() {
    pg::Call([] { PushActiveSnapshot(GetTransactionSnapshot()); });
    const bool has_extension = OidIsValid(pg::Call([] { return store::Schema(true); }));
    for (Pending& changes : pending) {
        if (!has_extension || changes.consumed_in != InvalidSubTransactionId ||
            // Until the extension is updated, its watches cannot be told from calls that name no watch.
            pg::Call([&] { return store::IsUpdated() && !store::IsWatched(changes.type); })) {
            continue;
        }
        std::string bytes;
        for (ValueSet& column : changes.columns) {
            column.AppendTo(bytes);
        }
        pg::Call([&] {
            store::Insert(
                kChanges,
                {{ObjectIdGetDatum(changes.type), ObjectIdGetDatum(changes.source),
                  Int64GetDatum(changes.rows),
                  PointerGetDatum(cstring_to_text_with_len(bytes.data(), static_cast<int>(bytes.size())))}});
        });
    }
    pg::Call(PopActiveSnapshot);
}

void AtTransactionEnd(XactEvent event, void*) {
    if (pending.empty()) {
        return;
    }
    if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE) {
        pg::Enter(WritePending);
    }
    pending.clear();
    ++generation;
}

void AtSubtransactionEnd(SubXactEvent event, SubTransactionId ended, SubTransactionId, void*) {
    if (event == SUBXACT_EVENT_ABORT_SUB) {
        for (Pending& changes : pending) {
            changes.consumed_in =
                changes.consumed_in >= ended ? InvalidSubTransactionId : changes.consumed_in;
        }
    }
}

void Listen() {
    pg::Call([] {
        PreventCommandIfReadOnly("acer._note()");
        static bool is_listening = false;
        if (!is_listening) {
            RegisterXactCallback(AtTransactionEnd, nullptr);
            RegisterSubXactCallback(AtSubtransactionEnd, nullptr);
            is_listening = true;
        }
    });
}

Pending& FindPending(Pending wanted) {
    Listen();
    const auto found = std::ranges::find_if(pending, [&](const Pending& changes) {
        return changes.type == wanted.type && changes.source == wanted.source &&
               changes.consumed_in == InvalidSubTransactionId &&
               std::ranges::equal(changes.columns, wanted.columns, {}, &ValueSet::type, &ValueSet::type);
    });
    return found != pending.end() ? *found : pending.emplace_front(std::move(wanted));
}

Pending& FindPending(FunctionCallInfo fcinfo) {
    Pending wanted{DatumGetObjectId(RequiredArgument(fcinfo, 0, "event_type")),
                   DatumGetObjectId(RequiredArgument(fcinfo, 1, "source")),
                   {}};
    for (int argument = kFirstColumnArgument; argument < PG_NARGS(); ++argument) {
        wanted.columns.emplace_back(
            pg::Call([&] { return getBaseType(get_fn_expr_argtype(fcinfo->flinfo, argument)); }));
    }
    return FindPending(std::move(wanted));
}

// Kept with the call, for as long as the generation lasts.
struct Shortcut {
    uint64 generation;
    Pending* changes;
};

void Note(FunctionCallInfo fcinfo) {
    FmgrInfo* call = fcinfo->flinfo;
    if (call->fn_extra == nullptr) {
        call->fn_extra = pg::Call([&] { return MemoryContextAllocZero(call->fn_mcxt, sizeof(Shortcut)); });
    }
    auto& shortcut = *static_cast<Shortcut*>(call->fn_extra);
    if (shortcut.generation != generation) {
        shortcut = {generation, &FindPending(fcinfo)};
    }
    ++shortcut.changes->rows;
    const NullableDatum* value = fcinfo->args + kFirstColumnArgument;
    for (ValueSet& column : shortcut.changes->columns) {
        column.Add(*value++);
    }
}

void VisitRow(const store::Row& row, const ChangeVisitor& visit) {
    const bytea* stored = pg::Call([&] { return DatumGetByteaPP(row.values[3]); });
    std::vector<ValueSet> columns;
    for (std::string_view bytes(VARDATA_ANY(stored), VARSIZE_ANY_EXHDR(stored)); !bytes.empty();) {
        columns.push_back(ValueSet::Take(bytes));
    }
    visit(row.relation(1), columns);
}

}  // namespace

// False, so that the trigger is not queued.
ACER_FUNCTION(acer_note) {
    const bool is_own_write =
        PG_GETARG_OID(0) == type_being_written && PG_GETARG_OID(1) == type_being_written;
    if (!is_own_write) {
        pg::Enter([&] { Note(fcinfo); });
    }
    PG_RETURN_BOOL(false);
}

ACER_FUNCTION(acer_is_users_write) {
    PG_RETURN_BOOL(PG_GETARG_OID(0) != type_being_written);
}

void NoteWriteToType(Oid type) {
    ++FindPending({type, type, {}}).rows;
}

// The worker looks at every type in each round.
void RequestRefresh(Oid) {}

void ConsumeChanges(Oid type, const ChangeVisitor& visit) {
    ++generation;
    for (Pending& changes : pending) {
        if (changes.type == type && changes.consumed_in == InvalidSubTransactionId) {
            if (visit) {
                visit(changes.source, changes.columns);
            }
            changes.consumed_in = GetCurrentSubTransactionId();
        }
    }
    pending.remove_if([](const Pending& changes) { return changes.consumed_in == TopSubTransactionId; });

    pg::Call([&] {
        MemoryContext row_memory =
            AllocSetContextCreate(CurrentMemoryContext, "acer change", ALLOCSET_DEFAULT_SIZES);
        store::Scan(kChangesByType, ObjectIdGetDatum(type), GetActiveSnapshot(),
                    [&](Relation relation, HeapTuple tuple) {
                        MemoryContext caller = MemoryContextSwitchTo(row_memory);
                        if (visit) {
                            pg::Enter([&] { VisitRow(store::Row::Of(relation, tuple), visit); });
                        }
                        store::DeleteTuple(relation, tuple);
                        MemoryContextSwitchTo(caller);
                        MemoryContextReset(row_memory);
                        return true;
                    });
        MemoryContextDelete(row_memory);
    });
}

void ForgetChanges(Oid type) {
    store::Delete(kChangesByType, ObjectIdGetDatum(type));
}

OwnWrites::OwnWrites(Oid type) : outer_(std::exchange(type_being_written, type)) {}

OwnWrites::~OwnWrites() {
    type_being_written = outer_;
}

}  // namespace acer
