// acer.materialize: replaces the rows of materialized types' tables with what inference gives. It writes
// by DELETE and INSERT, so that indexes, constraints, triggers and readers see an ordinary transaction.
#include <set>

#include "pg/guard.h"
#include "pg/nodes.h"
#include "rules/inference.h"
#include "rules/owner_rights.h"
#include "rules/relations.h"
#include "rules/store.h"

extern "C" {
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"
#include "utils/tuplestore.h"
}

namespace acer {
namespace {

void Run(const char* command, Snapshot snapshot = InvalidSnapshot) {
    SPIPlanPtr plan = SPI_prepare(command, 0, nullptr);
    if (plan == nullptr ||
        SPI_execute_snapshot(plan, nullptr, nullptr, snapshot, InvalidSnapshot, false, true, 0) < 0) {
        elog(ERROR, "could not run \"%s\"", command);
    }
}

void DeleteRows(Oid table) {
    if (check_enable_rls(table, InvalidOid, true) == RLS_ENABLED) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot materialize table \"%s\", which forces row security on its owner",
                       get_rel_name(table)),
                errhint("Use ALTER TABLE ... NO FORCE ROW LEVEL SECURITY."));
    }
    const bool is_partitioned = get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE;
    const char* rows = psprintf("%s%s", is_partitioned ? "" : "ONLY ", QualifiedName(table));
    Run(psprintf("DELETE FROM %s", rows));

    // An old snapshot does not see, and so has not deleted, what was stored since it was taken.
    if (IsolationUsesXactSnapshot()) {
        Run(psprintf("SELECT FROM %s LIMIT 1", rows), GetLatestSnapshot());
        if (SPI_processed > 0) {
            ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                    errmsg("could not serialize access due to concurrent update of table \"%s\"",
                           get_rel_name(table)));
        }
    }
}

int64 ReplaceRows(Oid table, Tuplestorestate* events) {
    EphemeralNamedRelationData inferred = {};
    inferred.md.name = pstrdup("acer_inferred");
    inferred.md.reliddesc = table;
    inferred.md.enrtype = ENR_NAMED_TUPLESTORE;
    inferred.md.enrtuples = static_cast<double>(tuplestore_tuple_count(events));
    inferred.reldata = events;

    SPI_connect();
    SPI_register_relation(&inferred);
    DeleteRows(table);
    Run(psprintf("INSERT INTO %s OVERRIDING SYSTEM VALUE TABLE %s", QualifiedName(table), inferred.md.name));
    const auto stored = static_cast<int64>(SPI_processed);
    SPI_finish();
    return stored;
}

int64 Materialize(const RuleSet& rules, Oid table, const InferenceOptions& options) {
    const Caller caller = pg::Call([&] { return BecomeOwnerOf(table); });
    Tuplestorestate* events = pg::Call([] { return tuplestore_begin_heap(false, false, work_mem); });
    InferType(rules, table, options,
              [&](TupleTableSlot* event) { pg::Call([&] { tuplestore_puttupleslot(events, event); }); });
    return pg::Call([&] {
        const int64 stored = ReplaceRows(table, events);
        tuplestore_end(events);
        ReturnTo(caller);
        return stored;
    });
}

// Sorted, so that two calls take their locks in one order.
std::set<Oid> EveryType() {
    const List* rules = pg::Call([] { return store::Rules(nullptr); });
    std::set<Oid> types;
    for (const StoredRule* rule : pg::Each<StoredRule>(rules)) {
        types.insert(rule->produces);
    }
    return types;
}

}  // namespace

ACER_FUNCTION(acer_materialize) {
    PreventCommandIfReadOnly("acer.materialize()");
    PG_RETURN_INT64(pg::Enter([&] {
        const InferenceOptions options = InferenceOptions::Read(fcinfo, 1);
        const std::set<Oid> types = PG_ARGISNULL(0) ? EveryType() : std::set<Oid>{PG_GETARG_OID(0)};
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
