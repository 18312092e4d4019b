// acer.materialize: replaces the rows of materialized types' tables with what inference gives. It writes
// by DELETE and INSERT, so that indexes, constraints, triggers and readers see an ordinary transaction.

#include "pg/runtime/guard.h"
#include "pg/trees/oid_list.h"
#include "rules/api/type_hooks.h"
#include "rules/api/type_table.h"
#include "rules/catalog/store.h"
#include "rules/infer/inference.h"
#include "rules/storage/owner_rights.h"
#include "rules/storage/relations.h"

extern "C" {
#include "access/xact.h"
#include "utils/snapmgr.h"
#include "utils/tuplestore.h"
}

namespace acer {
namespace {

int64 Materialize(const RuleSet& rules, Oid table, const InferenceOptions& options) {
    if (const std::optional<int64> stored = type_hooks.materialize(table, options)) {
        return *stored;
    }
    const Caller caller = pg::Call([&] { return BecomeOwnerOf(table); });
    Tuplestorestate* events = pg::Call([] { return tuplestore_begin_heap(false, false, work_mem); });
    InferType(rules, table, options,
              [&](TupleTableSlot* event) { pg::Call([&] { tuplestore_puttupleslot(events, event); }); });
    const EventColumns columns = EventColumns::Of(table);
    int64 stored = 0;
    WriteTogether(table, [&] {
        DeleteAllRows(table);
        stored = InsertRows(table, columns, events);
    });
    return pg::Call([&] {
        tuplestore_end(events);
        RestoreCaller(caller);
        return stored;
    });
}

// Sorted, so that two calls take their locks in one order.
std::vector<Oid> EveryType() {
    return pg::OidsIn(pg::Call([] { return store::ProducedTables(Labels::All(nullptr), nullptr); }));
}

}  // namespace

ACER_FUNCTION(acer_materialize) {
    PreventCommandIfReadOnly("acer.materialize()");
    PG_RETURN_INT64(pg::Enter([&] {
        const InferenceOptions options = InferenceOptions::Read(fcinfo, 1);
        const std::vector<Oid> types = PG_ARGISNULL(0) ? EveryType() : std::vector<Oid>{PG_GETARG_OID(0)};
        for (const Oid type : types) {
            // Readers go on; other writers, and another call of this function, wait.
            pg::Call([&] { LockOwnRelation(type, ShareRowExclusiveLock); });
        }
        const RuleSet rules = RuleSet::Load();

        // Taken after the wait, so that older results never replace newer; and one for all the types.
        pg::Call([] {
            CommandCounterIncrement();
            PushCopiedSnapshot(GetTransactionSnapshot());
        });
        int64 stored = 0;
        for (const Oid type : types) {
            if (rules.IsDerived(type)) {
                stored += Materialize(rules, type, options);
            } else if (!PG_ARGISNULL(0)) {
                pg::Call([&] {
                    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                            errmsg("no rule produces \"%s\"", get_rel_name(type)),
                            errhint("The view acer.rules lists the types that can be materialized."));
                });
            }
        }
        pg::Call(PopActiveSnapshot);
        return stored;
    }));
}

}  // namespace acer
