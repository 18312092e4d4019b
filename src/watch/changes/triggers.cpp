#include "watch/changes/triggers.h"

#include <array>

#include "pg/runtime/guard.h"
#include "pg/trees/stored_tree.h"
#include "query/citus/citus_tables.h"
#include "rules/storage/dependents.h"
#include "rules/storage/hypertables.h"
#include "rules/storage/own_table.h"
#include "rules/storage/relations.h"
#include "watch/storage/store.h"

extern "C" {
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/objectaddress.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "commands/defrem.h"
#include "tcop/tcopprot.h"
#include "utils/inval.h"
#include "utils/snapmgr.h"
}

// The functions of this namespace may raise a server error.
namespace acer {
namespace {

struct Operation {
    const char* name;
    const char* events;
    int16 type;                       // as in pg_trigger
    std::array<const char*, 2> rows;  // that a source's trigger notes
};

constexpr std::array<Operation, 3> kOnSource = {
    {{"insert", "AFTER INSERT", TRIGGER_TYPE_ROW | TRIGGER_TYPE_INSERT, {"NEW"}},
     {"update", "AFTER UPDATE", TRIGGER_TYPE_ROW | TRIGGER_TYPE_UPDATE, {"OLD", "NEW"}},
     {"delete", "AFTER DELETE", TRIGGER_TYPE_ROW | TRIGGER_TYPE_DELETE, {"OLD"}}}};
constexpr Operation kWrite = {
    "write",
    "AFTER INSERT OR UPDATE OR DELETE",
    TRIGGER_TYPE_ROW | TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE,
    {}};
constexpr Operation kTruncate = {
    "truncate", "BEFORE TRUNCATE", TRIGGER_TYPE_BEFORE | TRIGGER_TYPE_TRUNCATE, {}};

constexpr Operation kLoad = {"load", "BEFORE INSERT", TRIGGER_TYPE_BEFORE | TRIGGER_TYPE_INSERT, {}};

// What a set of triggers is for. The source may be the type itself.
struct Purpose {
    Oid type;
    Oid source;
    std::span<const AttrNumber> columns;

    std::span<const Operation> row_operations() const {
        return source == type ? std::span(&kWrite, 1) : std::span<const Operation>(kOnSource);
    }
    const char* function() const { return source == type ? "_note_event" : "_skip"; }
};

// Whether the trigger's WHEN calls acer._is_users_write, and not acer._note.
bool NamesOnlyType(const Purpose& purpose, const Operation& operation) {
    return purpose.source == purpose.type || operation.type == kLoad.type;
}

const FormData_pg_trigger& FormOf(HeapTuple trigger) {
    return *reinterpret_cast<Form_pg_trigger>(GETSTRUCT(trigger));
}

// A copy of the trigger's pg_trigger row; null if there is none.
HeapTuple FindTrigger(Oid trigger) {
    Relation catalog = table_open(TriggerRelationId, AccessShareLock);
    HeapTuple row = get_catalog_object_by_oid(catalog, Anum_pg_trigger_oid, trigger);
    table_close(catalog, AccessShareLock);
    return row;
}

bool Executes(HeapTuple trigger, const char* function) {
    return strcmp(get_func_name(FormOf(trigger).tgfoid), function) == 0;
}

// The arguments of the first function call in the trigger's WHEN.
List* ArgumentsOf(HeapTuple trigger) {
    Relation triggers = table_open(TriggerRelationId, AccessShareLock);
    bool is_null = false;
    const Datum condition =
        heap_getattr(trigger, Anum_pg_trigger_tgqual, RelationGetDescr(triggers), &is_null);
    table_close(triggers, AccessShareLock);
    List* arguments = NIL;
    pg::Walk(is_null ? nullptr : pg::ReadStoredTree(trigger, condition), [&](Node* node) {
        arguments = IsA(node, FuncExpr) ? As<FuncExpr>(node)->args : arguments;
        return arguments == NIL;
    });
    return arguments;
}

// InvalidOid unless that argument is a constant.
Oid RelationIn(const List* arguments, int place) {
    const auto* constant = place < list_length(arguments) ? As<Const>(list_nth(arguments, place)) : nullptr;
    return constant != nullptr && IsA(constant, Const) ? DatumGetObjectId(constant->constvalue) : InvalidOid;
}

// InvalidOid for somebody else's trigger.
Oid TypeNamedBy(HeapTuple trigger) {
    const bool is_ours = Executes(trigger, "_skip") || Executes(trigger, "_note_event");
    return is_ours ? RelationIn(ArgumentsOf(trigger), 0) : InvalidOid;
}

bool Fits(HeapTuple trigger, const Purpose& purpose, const Operation& operation) {
    const FormData_pg_trigger& form = FormOf(trigger);
    if (form.tgtype != operation.type || form.tgenabled != TRIGGER_FIRES_ALWAYS ||
        !Executes(trigger, purpose.function())) {
        return false;
    }
    const List* arguments = ArgumentsOf(trigger);
    if (RelationIn(arguments, 0) != purpose.type) {
        return false;
    }
    if (NamesOnlyType(purpose, operation)) {
        return list_length(arguments) == 1;
    }
    bool fits = list_length(arguments) == 2 + std::ssize(purpose.columns) &&
                RelationIn(arguments, 1) == purpose.source;
    for (int i = 0; fits && i < std::ssize(purpose.columns); ++i) {
        const auto* column = As<Var>(list_nth(arguments, 2 + i));
        fits = IsA(column, Var) &&
               column->varattno == ColumnInChild(purpose.source, purpose.columns[i], form.tgrelid);
    }
    return fits;
}

// One of the triggers for each operation; NIL if some operation has none.
List* Fitting(const List* triggers, const Purpose& purpose, std::span<const Operation> operations) {
    List* fitting = NIL;
    for (const Operation& operation : operations) {
        for (HeapTuple trigger : Each<HeapTupleData>(triggers)) {
            if (Fits(trigger, purpose, operation)) {
                fitting = lappend(fitting, trigger);
                break;
            }
        }
    }
    return list_length(fitting) == std::ssize(operations) ? fitting : NIL;
}

// `kept` has the OIDs of the triggers that are to stay. An inherited trigger is dropped with its parent.
void DropTriggersBut(const WatchTriggers& triggers, const List* kept) {
    for (HeapTuple trigger : Each<HeapTupleData>(triggers.rows)) {
        if (!OidIsValid(FormOf(trigger).tgparentid) && !list_member_oid(kept, FormOf(trigger).oid)) {
            const ObjectAddress address{TriggerRelationId, FormOf(trigger).oid, 0};
            performDeletion(&address, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
            CommandCounterIncrement();
        }
    }
}

// A trigger name that is free on every table of the family.
const char* ChooseName(Oid type, const Operation& operation, const List* family, Oid first_suffix) {
    for (Oid attempt = first_suffix;; ++attempt) {
        const char* name =
            makeObjectName(psprintf("acer_%s", get_rel_name(type)), get_rel_name(linitial_oid(family)),
                           attempt == 0 ? operation.name : psprintf("%s%u", operation.name, attempt));
        bool is_taken = false;
        for (int i = 0; i < list_length(family); ++i) {
            is_taken |= OidIsValid(get_trigger_oid(list_nth_oid(family, i), name, true));
        }
        if (!is_taken) {
            return name;
        }
    }
}

const char* ConditionFor(const Purpose& purpose, const Operation& operation, const char* schema) {
    if (NamesOnlyType(purpose, operation)) {
        return psprintf("%s._is_users_write('%u'::pg_catalog.regclass)", schema, purpose.type);
    }
    StringInfo condition = makeStringInfo();
    for (const char* row : std::span(operation.rows).first(operation.rows[1] != nullptr ? 2 : 1)) {
        appendStringInfo(condition, "%s%s._note('%u'::pg_catalog.regclass, '%u'::pg_catalog.regclass",
                         row == operation.rows[0] ? "" : " OR ", schema, purpose.type, purpose.source);
        for (const AttrNumber column : purpose.columns) {
            appendStringInfo(condition, ", %s.%s", row,
                             quote_identifier(get_attname(purpose.source, column, false)));
        }
        appendStringInfoChar(condition, ')');
    }
    return condition->data;
}

// Triggers that are made on the first table of a family, and hold for all of it.
struct Placement {
    Purpose purpose;
    std::span<const Operation> operations;
    const List* family;
    bool are_copies = false;  // on a chunk, of the hypertable's
};

// Of the source's own trigger. Null if it has none.
const char* NameOnSource(const Purpose& purpose, const Operation& operation) {
    const char* name = nullptr;
    CatalogScan scan(TriggerRelationId, TriggerRelidNameIndexId, nullptr,
                     {Anum_pg_trigger_tgrelid, purpose.source});
    while (HeapTuple trigger = scan.Next()) {
        name = Fits(trigger, purpose, operation) ? pstrdup(NameStr(FormOf(trigger).tgname)) : name;
    }
    return name;
}

void Create(const Placement& placement, Oid first_suffix = 0) {
    const Purpose& purpose = placement.purpose;
    const Oid table = linitial_oid(placement.family);
    const char* schema = quote_identifier(get_namespace_name(store::Schema()));
    for (const Operation& operation : placement.operations) {
        // TimescaleDB finds the copies of a trigger by its name.
        const char* name = placement.are_copies ? NameOnSource(purpose, operation) : nullptr;
        if (name == nullptr || OidIsValid(get_trigger_oid(table, name, true))) {
            name = ChooseName(purpose.type, operation, placement.family, first_suffix);
        }
        const char* command =
            psprintf("CREATE TRIGGER %s %s ON %s FOR EACH %s WHEN (%s) EXECUTE FUNCTION %s.%s()",
                     quote_identifier(name), operation.events, QualifiedName(table),
                     TRIGGER_FOR_ROW(operation.type) ? "ROW" : "STATEMENT",
                     ConditionFor(purpose, operation, schema), schema, purpose.function());
        auto* statement = castNode(CreateTrigStmt, linitial_node(RawStmt, pg_parse_query(command))->stmt);
        CreateTriggerFiringOn(statement, command, table, InvalidOid, InvalidOid, InvalidOid, InvalidOid,
                              InvalidOid, nullptr, false, false, TRIGGER_FIRES_ALWAYS);
        CommandCounterIncrement();
    }
}

// A family is a list of tables that share one CREATE TRIGGER. A partitioned table passes its triggers to its
// partitions, so they form one family. A parent by inheritance does not, so each child is its own.
List* FamiliesOf(Oid source) {
    List* tables = find_all_inheritors(source, AccessShareLock, nullptr);
    if (get_rel_relkind(source) == RELKIND_PARTITIONED_TABLE) {
        return list_make1(tables);
    }
    List* families = NIL;
    for (int i = 0; i < list_length(tables); ++i) {
        families = lappend(families, list_make1_oid(list_nth_oid(tables, i)));
    }
    return families;
}

bool MayAllHaveTriggers(const List* family) {
    bool may = true;
    for (int i = 0; i < list_length(family); ++i) {
        const Oid table = list_nth_oid(family, i);
        const char kind = get_rel_relkind(table);
        may &= (kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE) &&
               table >= FirstNormalObjectId && !citus::IsCitusTable(table) &&
               get_rel_persistence(table) != RELPERSISTENCE_TEMP &&
               pg_class_aclcheck(table, GetUserId(), ACL_TRIGGER) == ACLCHECK_OK;
    }
    return may;
}

List* TruncatePlacements(const Purpose& purpose, const List* tables) {
    List* placements = NIL;
    for (int i = 0; i < list_length(tables); ++i) {
        const List* alone = list_make1_oid(list_nth_oid(tables, i));
        placements = lappend(placements, pg::New(Placement{purpose, {&kTruncate, 1}, alone}));
    }
    return placements;
}

List* PlacementsOnHypertable(const Purpose& purpose) {
    if (!MayCopyTriggers(purpose.source, purpose.type)) {
        return NIL;
    }
    const List* root = list_make1_oid(purpose.source);
    List* placements = list_make2(pg::New(Placement{purpose, kOnSource, root}),
                                  pg::New(Placement{purpose, {&kLoad, 1}, root}));
    const List* chunks = find_inheritance_children(purpose.source, AccessShareLock);
    for (int i = 0; i < list_length(chunks); ++i) {
        const List* alone = list_make1_oid(list_nth_oid(chunks, i));
        placements = lappend(placements, pg::New(Placement{purpose, kOnSource, alone, true}));
    }
    return placements;
}

// A list of Placements.
List* PlacementsFor(const Purpose& purpose) {
    if (purpose.source != purpose.type && IsHypertable(purpose.source)) {
        return PlacementsOnHypertable(purpose);
    }
    const List* families = FamiliesOf(purpose.source);
    List* placements = NIL;
    for (const List* family : Each<List>(families)) {
        placements = lappend(placements, pg::New(Placement{purpose, purpose.row_operations(), family}));
    }
    return purpose.source == purpose.type
               ? list_concat(placements, TruncatePlacements(purpose, As<List>(linitial(families))))
               : placements;
}

// The placement's triggers on the family's first table; NIL unless all the family's tables have theirs.
List* TriggersIn(const WatchTriggers& all, const Placement& placement) {
    List* triggers = NIL;
    for (int i = list_length(placement.family) - 1; i >= 0; --i) {
        triggers =
            Fitting(all.On(list_nth_oid(placement.family, i)), placement.purpose, placement.operations);
        if (triggers == NIL) {
            break;
        }
    }
    return triggers;
}

}  // namespace

// As a BEFORE trigger it skips the row.
ACER_FUNCTION(acer_skip) {
    return PointerGetDatum(nullptr);
}

std::vector<Oid> NotedTables(const Locality& locality) {
    std::vector<Oid> tables(locality.sources.begin(), locality.sources.end());
    tables.push_back(locality.type);
    return tables;
}

// A trigger that a partition inherits depends only on its parent's.
WatchTriggers WatchTriggers::Of(Oid type) {
    List* dependents = DependentsOf(RelationRelationId, type, TriggerRelationId);
    List* rows = NIL;
    for (int i = 0; i < list_length(dependents); ++i) {
        HeapTuple trigger = FindTrigger(list_nth_oid(dependents, i));
        if (trigger == nullptr || TypeNamedBy(trigger) != type) {
            continue;
        }
        rows = lappend(rows, trigger);
        if (get_rel_relkind(FormOf(trigger).tgrelid) == RELKIND_PARTITIONED_TABLE) {
            dependents = list_concat(dependents,
                                     DependentsOf(TriggerRelationId, FormOf(trigger).oid, TriggerRelationId));
        }
    }
    list_sort(rows, [](const ListCell* left, const ListCell* right) {
        const auto key = [](const ListCell* cell) {
            const FormData_pg_trigger& form = FormOf(As<HeapTupleData>(lfirst(cell)));
            return std::pair(form.tgrelid, form.oid);
        };
        return key(left) < key(right) ? -1 : static_cast<int>(key(right) < key(left));
    });
    return {type, rows};
}

List* WatchTriggers::On(Oid table) const {
    const auto table_of = [](const ListCell& cell) {
        return FormOf(As<HeapTupleData>(cell.ptr_value)).tgrelid;
    };
    const std::span<const ListCell> cells(list_head(rows), list_length(rows));
    List* found = NIL;
    for (auto cell = std::ranges::lower_bound(cells, table, {}, table_of);
         cell != cells.end() && table_of(*cell) == table; ++cell) {
        found = lappend(found, cell->ptr_value);
    }
    return found;
}

List* WatchTriggers::Working(Oid source, std::span<const AttrNumber> columns, Oid table) const {
    const Purpose purpose{type, source, columns};
    return Fitting(On(table), purpose, purpose.row_operations());
}

// acer's own triggers, and those that a partition inherits, fire always from the start.
std::optional<TriggerCopy> TriggerCopy::Of(Oid trigger) {
    std::optional<TriggerCopy> copy;
    CatalogScan scan(TriggerRelationId, TriggerOidIndexId, SnapshotSelf, {Anum_pg_trigger_oid, trigger});
    while (HeapTuple row = scan.Next()) {
        const FormData_pg_trigger& form = FormOf(row);
        if (form.tgenabled == TRIGGER_FIRES_ON_ORIGIN && Executes(row, "_skip") &&
            get_func_namespace(form.tgfoid) == store::Schema(true) &&
            std::ranges::count(kOnSource, form.tgtype, &Operation::type) > 0) {
            const List* arguments = ArgumentsOf(row);
            copy = {trigger, RelationIn(arguments, 0), RelationIn(arguments, 1), form.tgrelid,
                    TRIGGER_FOR_INSERT(form.tgtype) != 0};
        }
    }
    return copy && RelationExists(copy->type) ? copy : std::nullopt;
}

void TriggerCopy::EnableAlways() const {
    CommandCounterIncrement();
    Relation catalog = table_open(TriggerRelationId, RowExclusiveLock);
    HeapTuple row = FindTrigger(trigger);
    reinterpret_cast<Form_pg_trigger>(GETSTRUCT(row))->tgenabled = TRIGGER_FIRES_ALWAYS;
    CatalogTupleUpdate(catalog, &row->t_self, row);
    table_close(catalog, RowExclusiveLock);
    CacheInvalidateRelcacheByRelid(table);
    CommandCounterIncrement();
}

bool MayCopyTriggers(Oid hypertable, Oid type) {
    return DatumGetBool(DirectFunctionCall3(has_schema_privilege_id_id, ObjectIdGetDatum(OwnerOf(hypertable)),
                                            ObjectIdGetDatum(get_rel_namespace(type)),
                                            CStringGetTextDatum("USAGE")));
}

bool MayHaveTriggers(Oid table) {
    return MayAllHaveTriggers(As<List>(linitial(FamiliesOf(table))));
}

Oid WatchedTypeOf(const TriggerData* call) {
    HeapTuple trigger = FindTrigger(call->tg_trigger->tgoid);
    const Oid type = trigger != nullptr ? TypeNamedBy(trigger) : InvalidOid;
    const Oid table = RelationGetRelid(call->tg_relation);
    const bool is_part = table == type || (call->tg_relation->rd_rel->relispartition &&
                                           list_member_oid(get_partition_ancestors(table), type));
    return is_part && store::IsWatched(type) ? type : InvalidOid;
}

namespace {

// Returns whether it made any trigger.
bool SyncListedTables(const Locality& locality) {
    std::map<Oid, std::vector<AttrNumber>> columns;
    List* placements = NIL;
    for (const Oid source : NotedTables(locality)) {
        const Purpose purpose{locality.type, source, columns[source] = locality.ColumnsOf(source)};
        placements = pg::Call([&] { return list_concat(placements, PlacementsFor(purpose)); });
    }
    return pg::Call([&] {
        const WatchTriggers all = WatchTriggers::Of(locality.type);
        List* kept = NIL;
        List* lacking = NIL;
        for (Placement* placement : Each<Placement>(placements)) {
            const List* triggers = TriggersIn(all, *placement);
            for (HeapTuple trigger : Each<HeapTupleData>(triggers)) {
                kept = lappend_oid(kept, FormOf(trigger).oid);
            }
            if (triggers == NIL && MayAllHaveTriggers(placement->family)) {
                lacking = lappend(lacking, placement);
            }
        }
        DropTriggersBut(all, kept);
        for (const Placement* placement : Each<Placement>(lacking)) {
            Create(*placement);
        }
        return lacking != NIL;
    });
}

}  // namespace

// Making a trigger waits for the table's writers, who may add chunks meanwhile.
void SyncTriggers(const Locality& locality) {
    if (SyncListedTables(locality)) {
        SyncListedTables(locality);
    }
}

// A restore may go on to make the same triggers. Ours get an OID in their names, to avoid a clash.
void AddOwnTriggers(Oid type, Oid top) {
    const WatchTriggers all = WatchTriggers::Of(type);
    if (all.On(type) == NIL) {
        return;
    }
    const Purpose purpose{type, type, {}};
    for (const Placement* placement :
         Each<Placement>(top == type ? PlacementsFor(purpose)
                                     : TruncatePlacements(purpose, As<List>(linitial(FamiliesOf(top)))))) {
        if (TriggersIn(all, *placement) == NIL && MayAllHaveTriggers(placement->family)) {
            Create(*placement, top);
        }
    }
}

void DropTriggers(Oid type) {
    pg::Call([&] { DropTriggersBut(WatchTriggers::Of(type), NIL); });
}

}  // namespace acer
