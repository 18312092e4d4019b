#include "rules/api/type_table.h"

#include "pg/runtime/guard.h"
#include "query/citus/citus_tables.h"
#include "rules/api/deferred_triggers.h"
#include "rules/storage/hypertables.h"
#include "rules/storage/relations.h"
#include "rules/storage/replica_identity.h"

extern "C" {
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "executor/spi.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"
}

namespace acer {
namespace {

constexpr const char* kIsAtPlace =
    "stored.ctid OPERATOR(pg_catalog.=) given.place AND stored.tableoid OPERATOR(pg_catalog.=) given.part";

// The innermost call of WriteTogether().
struct Writing {
    Oid table = InvalidOid;
    // The tables with deferrable triggers. If there are any, AFTER triggers wait for the end of the call.
    const List* deferring = NIL;
} writing;

bool IsPartitioned(Oid table) {
    return get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE;
}

// The table as a command should name it.
const char* RowsOf(Oid table) {
    return psprintf("%s%s", IsPartitioned(table) ? "" : "ONLY ", QualifiedName(table));
}

const char* NameOf(const EventColumns& columns, AttrNumber column) {
    return quote_identifier(NameStr(TupleDescAttr(columns.shape, column - 1)->attname));
}

// The attributes, qualified by the alias `stored`. A constant comes first, so that the list is never empty.
const char* AttributeNames(const EventColumns& columns) {
    StringInfo names = makeStringInfo();
    appendStringInfoString(names, "true");
    for (const AttrNumber attribute : columns.attributes) {
        appendStringInfo(names, ", stored.%s", NameOf(columns, attribute));
    }
    return names->data;
}

const char* FilledNames(const EventColumns& columns) {
    StringInfo names = makeStringInfo();
    const auto add = [&](AttrNumber column) {
        if (column != InvalidAttrNumber) {
            appendStringInfo(names, "%s%s", names->len > 0 ? ", " : "", NameOf(columns, column));
        }
    };
    std::ranges::for_each(columns.attributes, add);
    std::ranges::for_each(columns.probabilities(), add);
    return names->data;
}

const char* InsertCommand(Oid table, const char* names) {
    return psprintf("INSERT INTO %s %s OVERRIDING SYSTEM VALUE SELECT %s FROM acer_given",
                    QualifiedName(table), *names != '\0' ? psprintf("(%s)", names) : "", names);
}

List* WithPartitions(Oid table) {
    return IsPartitioned(table) ? find_all_inheritors(table, AccessShareLock, nullptr)
                                : list_make1_oid(table);
}

bool HasTriggers(Oid table, bool TriggerDesc::*kind) {
    const List* tables = WithPartitions(table);
    bool has = false;
    for (int i = 0; !has && i < list_length(tables); ++i) {
        Relation relation = table_open(list_nth_oid(tables, i), AccessShareLock);
        has = relation->trigdesc != nullptr && relation->trigdesc->*kind;
        table_close(relation, NoLock);
    }
    return has;
}

// To parse and plan an INSERT takes as long as to store a small refresh's rows, and its plan does not depend
// on their number. The server revalidates a kept plan. None is ever freed, since a trigger may come here
// while one runs.
SPIPlanPtr KeptPlanOf(const char* command) {
    constexpr size_t kMostKept = 100;
    static std::map<std::string, SPIPlanPtr, std::less<>> kept;
    if (const auto found = kept.find(command); found != kept.end()) {
        return found->second;
    }
    SPIPlanPtr plan = SPI_prepare(command, 0, nullptr);
    if (kept.size() < kMostKept && SPI_keepplan(plan) == 0) {
        kept.emplace(command, plan);
    }
    return plan;
}

// Runs a command in which `given` is the relation acer_given. Returns how many rows it processed.
int64 Run(const char* command, const StoredRows& given, Snapshot snapshot, bool fires_triggers) {
    SPI_connect();
    EphemeralNamedRelationData relation = {};
    if (given.rows != nullptr) {
        relation.md = {pstrdup("acer_given"), given.derived_type, given.shape, ENR_NAMED_TUPLESTORE,
                       static_cast<double>(tuplestore_tuple_count(given.rows))};
        relation.reldata = given.rows;
        SPI_register_relation(&relation);
    }
    const bool is_insert = OidIsValid(given.derived_type);
    SPIPlanPtr plan = is_insert ? KeptPlanOf(command) : SPI_prepare(command, 0, nullptr);
    if (plan == nullptr || SPI_execute_snapshot(plan, nullptr, nullptr, snapshot, InvalidSnapshot, false,
                                                fires_triggers, 0) < 0) {
        elog(ERROR, "could not run \"%s\"", command);
    }
    const auto processed = static_cast<int64>(SPI_processed);
    SPI_finish();
    return processed;
}

int64 Write(Oid table, const char* command, const StoredRows& given = {}) {
    int64 processed = 0;
    const auto run = [&] {
        KeepFromDeferring(writing.deferring);
        processed = Run(command, given, InvalidSnapshot, writing.deferring == NIL);
    };
    if (writing.table == table) {
        run();
    } else {
        pg::Enter([&] { WriteTogether(table, run); });
    }
    return processed;
}

[[noreturn]] void RaiseAltered(Oid table) {
    ereport(ERROR, errcode(ERRCODE_TRIGGERED_ACTION_EXCEPTION),
            errmsg("a trigger on \"%s\" altered an event, or kept it from being stored", get_rel_name(table)),
            errdetail("The watch would not find the event again, and would raise it once more."),
            errhint("Let the trigger set only columns that no rule fills, and return its row."));
}

// Returns the tables whose triggers must not be deferred.
const List* PrepareToWrite(Oid table) {
    CheckRowsAreInReach(table);
    const List* tables = WithPartitions(table);
    for (int i = 0; i < list_length(tables); ++i) {
        GiveReplicaIdentityIfPublished(list_nth_oid(tables, i));
    }
    return TablesWithDeferrableTriggers(tables);
}

}  // namespace

void CheckRowsAreInReach(Oid table) {
    if (citus::IsCitusTable(table)) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot materialize table \"%s\", which Citus manages", get_rel_name(table)),
                errhint("Let the rules produce a local table on the coordinator."));
    }
    if (IsHypertable(table)) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot materialize table \"%s\", which is a hypertable", get_rel_name(table)),
                errhint("Let the rules produce an ordinary or a partitioned table."));
    }
    if (check_enable_rls(table, InvalidOid, true) == RLS_ENABLED) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot materialize table \"%s\", which forces row security on its owner",
                       get_rel_name(table)),
                errhint("Use ALTER TABLE ... NO FORCE ROW LEVEL SECURITY."));
    }
}

void WriteTogether(Oid table, const std::function<void()>& write) {
    const List* deferring = pg::Call([&] { return PrepareToWrite(table); });
    const Writing outer = std::exchange(writing, {table, deferring});
    try {
        pg::Call([&] { deferring != NIL ? WriteWithoutDeferring(deferring, write) : write(); });
    } catch (...) {
        writing = outer;
        throw;
    }
    writing = outer;
}

int64 InsertRows(Oid table, const EventColumns& columns, Tuplestorestate* rows) {
    return Write(table, InsertCommand(table, FilledNames(columns)), {nullptr, rows, table});
}

void InsertRowsUnaltered(Oid table, const EventColumns& columns, Tuplestorestate* rows) {
    if (!HasTriggers(table, &TriggerDesc::trig_insert_before_row)) {
        InsertRows(table, columns, rows);
        return;
    }
    const char* names = FilledNames(columns);
    if (Write(table,
              psprintf("WITH written AS (%s RETURNING %s) SELECT FROM (SELECT %s FROM acer_given EXCEPT "
                       "TABLE written) AS lost LIMIT 1",
                       InsertCommand(table, names), names, names),
              {nullptr, rows, table}) > 0) {
        RaiseAltered(table);
    }
}

int64 DeleteRowsAt(Oid table, const StoredRows& rows) {
    return Write(table,
                 psprintf("DELETE FROM %s AS stored USING acer_given AS given (part, place) WHERE %s",
                          RowsOf(table), kIsAtPlace),
                 rows);
}

int64 UpdateProbabilities(Oid table, const EventColumns& columns, const StoredRows& rows) {
    StringInfo changes = makeStringInfo();
    for (const auto& [column, given] : {std::pair{columns.probability, "probability"},
                                        std::pair{columns.low, "low"}, std::pair{columns.high, "high"}}) {
        if (column != InvalidAttrNumber) {
            appendStringInfo(changes, "%s%s = given.%s", changes->len > 0 ? ", " : "",
                             NameOf(columns, column), given);
        }
    }
    const char* update = psprintf(
        "UPDATE %s AS stored SET %s FROM acer_given AS given (part, place, probability, low, high) WHERE %s",
        RowsOf(table), changes->data, kIsAtPlace);
    if (!HasTriggers(table, &TriggerDesc::trig_update_before_row)) {
        return Write(table, update, rows);
    }
    // The outer query sees the rows as they were. If an attribute has changed, it gives more rows than were
    // written.
    const char* attributes = AttributeNames(columns);
    const int64 written =
        Write(table,
              psprintf("WITH written AS (%s RETURNING %s) "
                       "SELECT FROM written UNION ALL SELECT FROM acer_given WHERE EXISTS (TABLE written "
                       "EXCEPT ALL SELECT %s FROM %s AS stored, acer_given AS given (part, place) WHERE %s)",
                       update, attributes, attributes, RowsOf(table), kIsAtPlace),
              rows);
    if (written > tuplestore_tuple_count(rows.rows)) {
        RaiseAltered(table);
    }
    return written;
}

void DeleteAllRows(Oid table) {
    Write(table, psprintf("DELETE FROM %s", RowsOf(table)));

    // An old snapshot does not see, and so has not deleted, what was stored since it was taken.
    if (IsolationUsesXactSnapshot() &&
        Run(psprintf("SELECT FROM %s LIMIT 1", RowsOf(table)), {}, GetLatestSnapshot(), true) > 0) {
        RaiseConcurrentUpdate(table);
    }
}

void RaiseConcurrentUpdate(Oid table) {
    ereport(
        ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
        errmsg("could not serialize access due to concurrent update of table \"%s\"", get_rel_name(table)));
}

}  // namespace acer
