// Converts the declarations, rules and watches of release 0.1.0, which kept them in tables of the extension.
// Those tables are now inlets (inlet.h), filled by that release's dumps and by ALTER EXTENSION UPDATE.
#include "dump/inlet.h"
#include "pg/internals/compat.h"
#include "pg/runtime/arguments.h"
#include "pg/trees/query_tree.h"
#include "query/frontend/result_shape.h"
#include "rules/catalog/reach.h"
#include "rules/catalog/store.h"
#include "rules/storage/own_table.h"
#include "rules/storage/replica_identity.h"
#include "watch/changes/triggers.h"
#include "watch/storage/state.h"
#include "watch/storage/store.h"

extern "C" {
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "commands/view.h"
#include "parser/parsetree.h"
}

namespace acer {
namespace {

constexpr store::Table kRules = {"stored_rules", 6, 0};

// The relation that the row is about, locked. InvalidOid if the restore has not made it.
Oid LockSubject(const InletRow& row, const char* column, const char* what) {
    const Oid relation = row.LockRelationIn(column);
    if (!OidIsValid(relation)) {
        ereport(WARNING, errmsg("skipping %s of %s, which was not restored", what, row.Text(column)));
    }
    return relation;
}

// A column was written as schema.relation.column, or as "-" once it had been dropped.
AttrNumber ColumnIn(const InletRow& row, const char* column, Oid relation, AttrNumber if_dropped) {
    const char* text = row.OptionalText(column);
    if (text == nullptr || strcmp(text, "-") == 0) {
        return text == nullptr ? InvalidAttrNumber : if_dropped;
    }
    return ColumnNamed(relation, strVal(llast(pg::ParseQualifiedName(text))));
}

// The entry of FROM item `index`, if FROM has exactly `items` items and that one is of `kind`; else null.
RangeTblEntry* FromItem(const Query* query, int items, int index, RTEKind kind) {
    const List* from = query->jointree->fromlist;
    if (list_length(from) != items || !IsA(list_nth(from, index), RangeTblRef)) {
        return nullptr;
    }
    RangeTblEntry* entry = rt_fetch(list_nth_node(RangeTblRef, from, index)->rtindex, query->rtable);
    return entry->rtekind == kind && !entry->lateral ? entry : nullptr;
}

// A rule was a view: SELECT FROM (the statement) statement, (SELECT column, ... FROM ONLY table) produces.
// The body has no statement if the view is not of that shape.
RuleBody ReadRuleView(const Query* view, Oid table) {
    const RangeTblEntry* statement = FromItem(view, 2, 0, RTE_SUBQUERY);
    const RangeTblEntry* produces = FromItem(view, 2, 1, RTE_SUBQUERY);
    if (statement == nullptr || produces == nullptr || view->cteList != NIL) {
        return {};
    }
    const RangeTblEntry* entry = FromItem(produces->subquery, 1, 0, RTE_RELATION);
    if (entry == nullptr || entry->relid != table) {
        return {};
    }
    RuleBody body = {.statement = statement->subquery};
    for (const TargetEntry* target : Each<TargetEntry>(produces->subquery->targetList)) {
        if (!IsA(target->expr, Var) || As<Var>(target->expr)->varattno <= 0) {
            return {};
        }
        body.targets = list_append_unique_int(body.targets, As<Var>(target->expr)->varattno);
    }
    return body;
}

// Empties a rule's old view, and makes it be dropped with the table. The view cannot be dropped yet, since
// the rest of the dump may grant privileges on it.
void EmptyView(Oid view, Oid table) {
    LockRelationOid(view, AccessExclusiveLock);
    StoreViewQuery(view, MakeSelect(), true);
    const ObjectAddress view_address = {RelationRelationId, view, 0};
    const ObjectAddress table_address = {RelationRelationId, table, 0};
    recordDependencyOn(&view_address, &table_address, DEPENDENCY_AUTO);
    CommandCounterIncrement();
}

// Moves the rule's statement from its view to a policy. False if the view does not hold it.
bool MoveStatement(const InletRow& row, Oid table) {
    const Oid view = row.RelationIn("definition");
    const Query* query = OidIsValid(view) ? StoredQueryOf(view, nullptr) : nullptr;
    RuleBody body = query != nullptr ? ReadRuleView(query, table) : RuleBody{};
    if (body.statement == nullptr) {
        return false;
    }
    body.name = row.Text("name");
    body.text = row.Text("statement");
    CreateRulePolicy(table, body);
    EmptyView(view, table);
    return true;
}

}  // namespace

ACER_FUNCTION(acer_restore_declaration_0_1) {
    const InletRow row(fcinfo);
    if (const Oid relation = LockSubject(row, "relation", "the declaration"); OidIsValid(relation)) {
        store::Put(Declaration{relation, ColumnIn(row, "probability", relation, InvalidAttrNumber),
                               ColumnIn(row, "id", relation, Declaration::kLostColumn)});
    }
    return PointerGetDatum(nullptr);
}

ACER_FUNCTION(acer_restore_type_0_1) {
    const InletRow row(fcinfo);
    const Oid table = row.LockRelationIn("relation");
    // A table that lost its rules to a CASCADE kept its row, and could then be declared.
    if (OidIsValid(table) && store::FindDeclaration(table) == nullptr) {
        store::Put(StoredType{table, ColumnIn(row, "probability", table, InvalidAttrNumber),
                              ColumnIn(row, "probability_low", table, InvalidAttrNumber),
                              ColumnIn(row, "probability_high", table, InvalidAttrNumber)});
        GiveReplicaIdentity(table);
    }
    return PointerGetDatum(nullptr);
}

// A dump gives a view that relies on a primary key its query only after the data. Until then the rule is
// lost, and its row waits in the table.
ACER_FUNCTION(acer_restore_rule_0_1) {
    const InletRow row(fcinfo);
    const Oid table = LockSubject(row, "produces", "a rule");
    if (!OidIsValid(table)) {
        return PointerGetDatum(nullptr);
    }
    store::ListRule(table, row.Text("name"));
    return PointerGetDatum(MoveStatement(row, table) ? nullptr : row.tuple());
}

// The event trigger that converts such a waiting rule once its view gets its query.
ACER_FUNCTION(acer_finish_rules_0_1) {
    const auto* command = As<ViewStmt>(EventTriggerCommand(fcinfo));
    const Oid view = IsA(command, ViewStmt) ? RangeVarGetRelid(command->view, NoLock, true) : InvalidOid;
    if (!OidIsValid(view) || get_rel_namespace(view) != store::Schema() || !store::IsUpdated()) {
        PG_RETURN_VOID();
    }
    LockInlets();
    store::Scan({kRules}, 0, nullptr, [&](Relation relation, HeapTuple tuple) {
        const InletRow row(relation, tuple);
        const Oid table = row.RelationIn("definition") == view ? row.LockRelationIn("produces") : InvalidOid;
        const StoredRule* rule = OidIsValid(table) ? store::FindRule(table, row.Text("name")) : nullptr;
        if (rule != nullptr && rule->policy == nullptr && MoveStatement(row, table)) {
            store::DeleteTuple(relation, tuple);
        }
        return true;
    });
    PG_RETURN_VOID();
}

ACER_FUNCTION(acer_restore_watch_0_1) {
    const InletRow row(fcinfo);
    const Oid type = LockSubject(row, "event_type", "the watch");
    if (!OidIsValid(type)) {
        return PointerGetDatum(nullptr);
    }
    const std::optional<Method> method = MethodNamed(row.Text("method"));
    if (!method) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("unknown method \"%s\"", row.Text("method")));
    }
    const InferenceOptions options{*method, DatumGetFloat8(row.Value("confidence")),
                                   DatumGetFloat8(row.Value("width")), DatumGetUInt64(row.Value("seed"))};
    store::NoteAlertsRestored(type);
    const Watch watch{type, DatumGetFloat8(row.Value("threshold")), options,
                      DatumGetArrayTypeP(row.Value("settings")), true};
    pg::Enter([&] { store::Put(watch); });
    AddOwnTriggers(type, type);
    return PointerGetDatum(nullptr);
}

// I/O for 0.1.0's type acer.regcolumn: a relation's OID above an attribute number. A database has the type
// until the extension is updated, and a dump or pg_upgrade before then needs both functions to exist.
ACER_FUNCTION(acer_regcolumn_out) {
    const auto relation = static_cast<Oid>(DatumGetUInt64(PG_GETARG_DATUM(0)) >> 32);
    const auto column = static_cast<AttrNumber>(DatumGetUInt64(PG_GETARG_DATUM(0)));
    if (!ColumnExists(relation, column)) {
        PG_RETURN_CSTRING(pstrdup("-"));
    }
    PG_RETURN_CSTRING(
        psprintf("%s.%s", QualifiedName(relation), quote_identifier(get_attname(relation, column, false))));
}

ACER_FUNCTION(acer_regcolumn_in) {
    store::CheckUpdated();
    elog(ERROR, "type acer.regcolumn has outlived its release");
}

}  // namespace acer
