#include "watch/triggers.h"

#include <array>

#include "pg/guard.h"
#include "pg/stored_tree.h"
#include "rules/own_table.h"
#include "rules/relations.h"

extern "C" {
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "commands/defrem.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "tcop/tcopprot.h"
}

// The functions of this namespace may raise a server error.
namespace acer {
namespace {

using pg::As;
using pg::Each;

struct Operation {
    const char* name;
    int16 type;
    std::array<const char*, 2> rows;
};

constexpr std::array<Operation, 3> kOperations = {{{"insert", TRIGGER_TYPE_INSERT, {"NEW"}},
                                                   {"update", TRIGGER_TYPE_UPDATE, {"OLD", "NEW"}},
                                                   {"delete", TRIGGER_TYPE_DELETE, {"OLD"}}}};

const FormData_pg_trigger& FormOf(HeapTuple trigger) {
    return *reinterpret_cast<Form_pg_trigger>(GETSTRUCT(trigger));
}

// Copies of the catalog's rows in which the column has this value.
List* CatalogRows(Oid catalog, Oid index, AttrNumber column, Oid value) {
    Relation relation = table_open(catalog, AccessShareLock);
    ScanKeyData key;
    ScanKeyInit(&key, column, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(value));
    SysScanDesc scan = systable_beginscan(relation, index, true, nullptr, 1, &key);
    List* rows = NIL;
    while (HeapTuple tuple = systable_getnext(scan)) {
        rows = lappend(rows, heap_copytuple(tuple));
    }
    systable_endscan(scan);
    table_close(relation, AccessShareLock);
    return rows;
}

List* TriggersOn(Oid table) {
    return CatalogRows(TriggerRelationId, TriggerRelidNameIndexId, Anum_pg_trigger_tgrelid, table);
}

// The arguments of its call of _note; NIL for somebody else's trigger.
List* NotedBy(HeapTuple trigger, Oid type) {
    if (strcmp(get_func_name(FormOf(trigger).tgfoid), "_skip") != 0) {
        return NIL;
    }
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
    const bool is_ours = list_length(arguments) >= 2 && IsA(linitial(arguments), Const) &&
                         IsA(lsecond(arguments), Const) &&
                         As<Const>(linitial(arguments))->constvalue == ObjectIdGetDatum(type);
    return is_ours ? arguments : NIL;
}

bool Fits(HeapTuple trigger, Oid type, Oid source, std::span<const AttrNumber> columns) {
    const List* arguments = NotedBy(trigger, type);
    bool fits = list_length(arguments) == 2 + std::ssize(columns) &&
                As<Const>(lsecond(arguments))->constvalue == ObjectIdGetDatum(source) &&
                FormOf(trigger).tgenabled == TRIGGER_FIRES_ALWAYS;
    for (int i = 0; fits && i < std::ssize(columns); ++i) {
        const auto* column = As<Var>(list_nth(arguments, 2 + i));
        fits = IsA(column, Var) &&
               column->varattno == ColumnInChild(source, columns[i], FormOf(trigger).tgrelid);
    }
    return fits;
}

// Each depends on the type, by the constant that names it. Those of partitions go with their parents'.
List* TriggersOf(Oid type) {
    Relation depends = table_open(DependRelationId, AccessShareLock);
    std::array<ScanKeyData, 2> keys{};
    ScanKeyInit(keys.data(), Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(RelationRelationId));
    ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(type));
    SysScanDesc scan =
        systable_beginscan(depends, DependReferenceIndexId, true, nullptr, keys.size(), keys.data());
    List* ids = NIL;
    while (HeapTuple tuple = systable_getnext(scan)) {
        const auto* dependency = reinterpret_cast<Form_pg_depend>(GETSTRUCT(tuple));
        ids = dependency->classid == TriggerRelationId ? list_append_unique_oid(ids, dependency->objid) : ids;
    }
    systable_endscan(scan);
    table_close(depends, AccessShareLock);
    List* triggers = NIL;
    for (int i = 0; i < list_length(ids); ++i) {
        for (HeapTuple trigger : Each<HeapTupleData>(CatalogRows(
                 TriggerRelationId, TriggerOidIndexId, Anum_pg_trigger_oid, list_nth_oid(ids, i)))) {
            const bool is_root = !OidIsValid(FormOf(trigger).tgparentid) && NotedBy(trigger, type) != NIL;
            triggers = is_root ? lappend(triggers, trigger) : triggers;
        }
    }
    return triggers;
}

// `kept` has the OIDs of those that are to stay.
void DropTriggersBut(Oid type, const List* kept) {
    for (HeapTuple trigger : Each<HeapTupleData>(TriggersOf(type))) {
        if (!list_member_oid(kept, FormOf(trigger).oid)) {
            const ObjectAddress address{TriggerRelationId, FormOf(trigger).oid, 0};
            performDeletion(&address, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
            CommandCounterIncrement();
        }
    }
}

// Free on the table and on its partitions.
const char* ChooseName(Oid type, const Operation& operation, const List* family) {
    for (int attempt = 0;; ++attempt) {
        const char* name =
            makeObjectName(psprintf("acer_%s", get_rel_name(type)), get_rel_name(linitial_oid(family)),
                           attempt == 0 ? operation.name : psprintf("%s%d", operation.name, attempt));
        bool is_taken = false;
        for (int i = 0; i < list_length(family); ++i) {
            is_taken |= OidIsValid(get_trigger_oid(list_nth_oid(family, i), name, true));
        }
        if (!is_taken) {
            return name;
        }
    }
}

void Create(Oid type, Oid source, std::span<const AttrNumber> columns, const List* family) {
    const Oid table = linitial_oid(family);
    const char* schema = quote_identifier(get_namespace_name(store::Schema()));
    for (const Operation& operation : kOperations) {
        StringInfo command = makeStringInfo();
        appendStringInfo(command, "CREATE TRIGGER %s AFTER %s ON %s FOR EACH ROW WHEN (",
                         quote_identifier(ChooseName(type, operation, family)), operation.name,
                         QualifiedName(table));
        for (const char* row : std::span(operation.rows).first(operation.rows[1] != nullptr ? 2 : 1)) {
            appendStringInfo(command, "%s%s._note('%u'::pg_catalog.regclass, '%u'::pg_catalog.regclass",
                             row == operation.rows[0] ? "" : " OR ", schema, type, source);
            for (const AttrNumber column : columns) {
                appendStringInfo(command, ", %s.%s", row,
                                 quote_identifier(get_attname(source, column, false)));
            }
            appendStringInfoChar(command, ')');
        }
        appendStringInfo(command, ") EXECUTE FUNCTION %s._skip()", schema);
        auto* statement =
            castNode(CreateTrigStmt, linitial_node(RawStmt, pg_parse_query(command->data))->stmt);
        CreateTriggerFiringOn(statement, command->data, table, InvalidOid, InvalidOid, InvalidOid, InvalidOid,
                              InvalidOid, nullptr, false, false, TRIGGER_FIRES_ALWAYS);
        CommandCounterIncrement();
    }
}

// A partitioned table hands its triggers down. A parent by inheritance does not.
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

bool MayHaveTriggers(const List* family) {
    bool may = true;
    for (int i = 0; i < list_length(family); ++i) {
        const Oid table = list_nth_oid(family, i);
        const char kind = get_rel_relkind(table);
        may &= (kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE) &&
               table >= FirstNormalObjectId && get_rel_persistence(table) != RELPERSISTENCE_TEMP &&
               pg_class_aclcheck(table, GetUserId(), ACL_TRIGGER) == ACLCHECK_OK;
    }
    return may;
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

List* WorkingTriggers(Oid type, Oid source, std::span<const AttrNumber> columns, Oid table) {
    List* working = NIL;
    int16 missing = TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE;
    for (HeapTuple trigger : Each<HeapTupleData>(TriggersOn(table))) {
        if ((FormOf(trigger).tgtype & missing) != 0 && Fits(trigger, type, source, columns)) {
            missing = static_cast<int16>(missing & ~FormOf(trigger).tgtype);
            working = lappend(working, trigger);
        }
    }
    return missing == 0 ? working : NIL;
}

void SyncTriggers(const Locality& locality) {
    List* kept = NIL;
    std::vector<std::pair<Oid, const List*>> lacking;
    for (const Oid source : NotedTables(locality)) {
        const std::vector<AttrNumber> columns = locality.ColumnsOf(source);
        pg::Call([&] {
            for (const List* family : Each<List>(FamiliesOf(source))) {
                bool works = true;
                for (int i = 0; i < list_length(family) && works; ++i) {
                    works = WorkingTriggers(locality.type, source, columns, list_nth_oid(family, i)) != NIL;
                }
                for (HeapTuple trigger : Each<HeapTupleData>(
                         works ? WorkingTriggers(locality.type, source, columns, linitial_oid(family))
                               : NIL)) {
                    kept = lappend_oid(kept, FormOf(trigger).oid);
                }
                if (!works && MayHaveTriggers(family)) {
                    lacking.emplace_back(source, family);
                }
            }
        });
    }
    pg::Call([&] { DropTriggersBut(locality.type, kept); });
    for (const auto& table : lacking) {
        const std::vector<AttrNumber> columns = locality.ColumnsOf(table.first);
        pg::Call([&] { Create(locality.type, table.first, columns, table.second); });
    }
}

void DropTriggers(Oid type) {
    pg::Call([&] { DropTriggersBut(type, NIL); });
}

}  // namespace acer
