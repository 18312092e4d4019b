#include "rules/storage/hypertables.h"

#include <cmath>
#include <optional>
#include <span>
#include <string_view>

#include "expr/distance.h"
#include "expr/time_units.h"
#include "pg/trees/nodes.h"
#include "rules/storage/relations.h"

extern "C" {
#include "access/htup_details.h"
#include "access/table.h"
#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_proc.h"
#include "commands/extension.h"
#include "nodes/makefuncs.h"
#include "parser/analyze.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"
}

namespace acer {
namespace {

// Bits of a chunk's status.
constexpr int32 kCompressed = 1;
constexpr int32 kPartlyCompressed = 8;

constexpr const char* kRestoringSetting = "timescaledb.restoring";

// InvalidOid in a database without TimescaleDB.
Oid CatalogSchema() {
    const Oid schema = get_namespace_oid("_timescaledb_catalog", true);
    return OidIsValid(schema) && OidIsValid(get_extension_oid("timescaledb", true)) ? schema : InvalidOid;
}

// One table of TimescaleDB's catalog.
class Catalog {
public:
    explicit Catalog(const char* name) : name_(name), table_(get_relname_relid(name, CatalogSchema())) {}

    Oid table() const { return table_; }

    AttrNumber Column(const char* name, Oid type) const {
        const AttrNumber column = get_attnum(table_, name);
        if (column <= 0 || get_atttype(table_, column) != type) {
            ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                    errmsg("this version of TimescaleDB is not supported"),
                    errdetail("Its catalog \"%s\" has no column \"%s\" of type %s.", name_, name,
                              format_type_be(type)));
        }
        return column;
    }

    CatalogScan RowsOf(int32 hypertable, Snapshot snapshot) const {
        return {
            table_, InvalidOid, snapshot, {Column("hypertable_id", INT4OID), static_cast<Oid>(hypertable)}};
    }

private:
    const char* name_;
    Oid table_;
};

// 0 for a null.
int32 IntegerIn(const CatalogScan& scan, HeapTuple row, AttrNumber column) {
    bool is_null = false;
    const Datum value = heap_getattr(row, column, RelationGetDescr(scan.catalog()), &is_null);
    return is_null ? 0 : DatumGetInt32(value);
}

const char* NameIn(const CatalogScan& scan, HeapTuple row, AttrNumber column) {
    bool is_null = false;
    const Datum value = heap_getattr(row, column, RelationGetDescr(scan.catalog()), &is_null);
    return is_null ? "" : NameStr(*DatumGetName(value));
}

std::optional<int32> IdOfHypertable(Oid table) {
    if (get_rel_relkind(table) != RELKIND_RELATION || !OidIsValid(CatalogSchema())) {
        return std::nullopt;
    }
    const Catalog hypertables("hypertable");
    const AttrNumber id_column = hypertables.Column("id", INT4OID);
    CatalogScan scan(hypertables.table(), InvalidOid, nullptr,
                     {hypertables.Column("table_name", NAMEOID), InvalidOid, get_rel_name(table)},
                     {hypertables.Column("schema_name", NAMEOID), InvalidOid,
                      get_namespace_name(get_rel_namespace(table))});
    std::optional<int32> id;
    while (HeapTuple row = scan.Next()) {
        id = IntegerIn(scan, row, id_column);
    }
    return id;
}

// Narrows the times by a term of the form `column >= constant` or `column < constant`.
void Narrow(ChunkTimes& times, const Node* term, AttrNumber column) {
    const auto* call = As<OpExpr>(term);
    if (!IsA(term, OpExpr) || list_length(call->args) != 2) {
        return;
    }
    const auto* left = As<Var>(pg::WithoutRelabel(linitial(call->args)));
    const Const* limit = IsA(left, Var) && left->varattno == column ? ValueOf(lsecond(call->args)) : nullptr;
    if (limit == nullptr) {
        return;
    }
    const Oid type = pg::BaseTypeOf(limit);
    const Oid column_type = pg::BaseTypeOf(left);
    if (!IsOnAxis(type) || (type != column_type && !(IsInteger(type) && IsInteger(column_type)))) {
        return;
    }
    if (const std::string_view name = pg::BuiltinOperatorName(call); name == ">=") {
        times.lower = std::max(times.lower, ToAxis(type, limit->constvalue));
    } else if (name == "<") {
        times.upper = std::min(times.upper, ToAxis(type, limit->constvalue));
    }
}

// A version of a chunk's row in the catalog.
struct ChunkState {
    int32 id;
    int32 status;
    ItemPointerData version;
};

// Those that the snapshot sees, and that somebody may have replaced; or without a snapshot, all as of now.
List* StatesOfChunks(int32 hypertable, Snapshot snapshot) {
    const Catalog chunks("chunk");
    const AttrNumber id = chunks.Column("id", INT4OID);
    const AttrNumber status = chunks.Column("status", INT4OID);
    List* states = NIL;
    CatalogScan scan = chunks.RowsOf(hypertable, snapshot);
    while (HeapTuple row = scan.Next()) {
        if (snapshot == nullptr || !ItemPointerEquals(&row->t_self, &row->t_data->t_ctid)) {
            states = lappend(states, pg::New(ChunkState{IntegerIn(scan, row, id),
                                                        IntegerIn(scan, row, status), row->t_self}));
        }
    }
    return states;
}

// A write to a compressed chunk changes its status too, but leaves the older rows in sight.
bool MovesRows(ChunkState& before, ChunkState& now) {
    constexpr int32 kBoth = kCompressed | kPartlyCompressed;
    return !ItemPointerEquals(&before.version, &now.version) &&
           !((before.status & kBoth) == kCompressed && (now.status & kBoth) == kBoth);
}

// Does nothing if this version of TimescaleDB lacks the setting.
void Override(const char* setting, const char* value) {
    if (const char* current = GetConfigOption(setting, true, false);
        current != nullptr && strcmp(current, value) != 0) {
        set_config_option(setting, value, PGC_SUSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
    }
}

}  // namespace

bool IsHypertable(Oid table) {
    return IdOfHypertable(table).has_value();
}

bool IsChunkOf(Oid chunk, Oid hypertable) {
    return list_member_oid(AncestorsOf(chunk), hypertable) && IsHypertable(hypertable);
}

AttrNumber TimeColumnOf(Oid hypertable) {
    const Catalog dimensions("dimension");
    const AttrNumber id_column = dimensions.Column("id", INT4OID);
    const AttrNumber name_column = dimensions.Column("column_name", NAMEOID);
    AttrNumber column = InvalidAttrNumber;
    int32 first = PG_INT32_MAX;
    CatalogScan scan = dimensions.RowsOf(IdOfHypertable(hypertable).value_or(0), nullptr);
    while (HeapTuple row = scan.Next()) {
        if (const int32 id = IntegerIn(scan, row, id_column); id < first) {
            first = id;
            column = get_attnum(hypertable, NameIn(scan, row, name_column));
        }
    }
    return column;
}

// They are read from the chunk's CHECK constraints, which have one form in all versions of TimescaleDB.
ChunkTimes TimesOfChunk(Oid chunk, Oid hypertable, AttrNumber column) {
    ChunkTimes times{-INFINITY, INFINITY};
    if (column == InvalidAttrNumber) {
        return times;
    }
    const AttrNumber own_column = ColumnInChild(hypertable, column, chunk);
    Relation relation = table_open(chunk, NoLock);
    const TupleConstr* constraints = RelationGetDescr(relation)->constr;
    List* terms = NIL;
    for (int i = 0; constraints != nullptr && i < constraints->num_check; ++i) {
        if (const ConstrCheck& check = constraints->check[i]; check.ccvalid) {
            terms = list_concat(terms, make_ands_implicit(As<Expr>(stringToNode(check.ccbin))));
        }
    }
    table_close(relation, NoLock);
    for (const Node* term : Each(terms)) {
        Narrow(times, term, own_column);
    }
    return times;
}

// A compressed table is itself a chunk, of another hypertable.
List* StorageOfChunks(Oid hypertable) {
    struct Row {
        int32 id;
        int32 compressed_id;  // 0 for none
        bool is_wanted;
        ChunkStorage storage;
    };
    const int32 wanted = IdOfHypertable(hypertable).value_or(0);
    const Catalog chunks("chunk");
    const AttrNumber id = chunks.Column("id", INT4OID);
    const AttrNumber parent = chunks.Column("hypertable_id", INT4OID);
    const AttrNumber compressed = chunks.Column("compressed_chunk_id", INT4OID);
    const AttrNumber schema = chunks.Column("schema_name", NAMEOID);
    const AttrNumber name = chunks.Column("table_name", NAMEOID);
    List* rows = NIL;
    CatalogScan scan(chunks.table(), InvalidOid, nullptr, {});
    while (HeapTuple row = scan.Next()) {
        const Oid table =
            get_relname_relid(NameIn(scan, row, name), get_namespace_oid(NameIn(scan, row, schema), true));
        rows = lappend(rows, pg::New(Row{IntegerIn(scan, row, id),
                                         IntegerIn(scan, row, compressed),
                                         IntegerIn(scan, row, parent) == wanted,
                                         {table, InvalidOid, VersionOfRow(row)}}));
    }

    const auto id_of = [](const ListCell& cell) { return As<Row>(cell.ptr_value)->id; };
    const std::span<ListCell> by_id(list_head(rows), list_length(rows));
    std::ranges::sort(by_id, {}, id_of);
    List* storage = NIL;
    for (Row* row : Each<Row>(rows)) {
        const auto found = std::ranges::lower_bound(by_id, row->compressed_id, {}, id_of);
        if (found != by_id.end() && id_of(*found) == row->compressed_id) {
            row->storage.compressed_table = As<Row>(found->ptr_value)->storage.chunk;
        }
        storage = row->is_wanted ? lappend(storage, &row->storage) : storage;
    }
    return storage;
}

void CheckRowsStayed(Oid hypertable) {
    const int32 id = IdOfHypertable(hypertable).value_or(0);
    const List* replaced = StatesOfChunks(id, GetActiveSnapshot());
    for (ChunkState* now : Each<ChunkState>(replaced != NIL ? StatesOfChunks(id, nullptr) : NIL)) {
        CHECK_FOR_INTERRUPTS();
        for (ChunkState* before : Each<ChunkState>(replaced)) {
            if (before->id == now->id && MovesRows(*before, *now)) {
                ereport(
                    ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                    errmsg(
                        "could not serialize access due to concurrent compression or decompression of \"%s\"",
                        get_rel_name(hypertable)));
            }
        }
    }
}

void CheckRowsStayed(const PlannedStmt* plan) {
    List* checked = NIL;
    for (const RangeTblEntry* entry : Each<RangeTblEntry>(plan->rtable)) {
        if (entry->rtekind == RTE_RELATION && entry->relkind == RELKIND_RELATION &&
            has_subclass(entry->relid) && !list_member_oid(checked, entry->relid) &&
            IsHypertable(entry->relid)) {
            checked = lappend_oid(checked, entry->relid);
            CheckRowsStayed(entry->relid);
        }
    }
}

bool IsTimeBucket(Oid function) {
    const Oid extension =
        function >= FirstNormalObjectId && strcmp(get_func_name(function), "time_bucket") == 0
            ? getExtensionOfObject(ProcedureRelationId, function)
            : InvalidOid;
    return OidIsValid(extension) && extension == get_extension_oid("timescaledb", true);
}

bool IsRestoringHypertables() {
    const char* value = GetConfigOption(kRestoringSetting, true, false);
    bool is_on = false;
    return value != nullptr && parse_bool(value, &is_on) && is_on;
}

void EnableCompressedScans() {
    if (!OidIsValid(CatalogSchema())) {
        return;
    }
    // TimescaleDB joins a backend's planner with the first statement that is analysed there. A background
    // worker that runs stored rules may never analyse one.
    constexpr const char* kStatement = "SELECT";
    parse_analyze_fixedparams(linitial_node(RawStmt, pg_parse_query(kStatement)), kStatement, nullptr, 0,
                              nullptr);
    // A connection that began during a restore keeps that setting after it.
    Override(kRestoringSetting, "off");
    Override("timescaledb.enable_columnarscan", "on");
}

}  // namespace acer
