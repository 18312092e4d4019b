// Keeps a view's statement, reads it for acer.views, and removes it when the view gets another query.
#include "query/api/view_statement.h"

#include "pg/runtime/arguments.h"
#include "pg/trees/deep_walk.h"
#include "query/frontend/view.h"

extern "C" {
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_rewrite.h"
#include "executor/spi.h"
#include "rewrite/rewriteSupport.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"
}

namespace acer {
namespace {

// acer.views has this name too.
constexpr const char* kStatementRule = "acer statement";

// Whether it could be the "SELECT NULL, ..." that pg_dump first gives a view in a cycle of dependencies.
bool IsPlaceholder(const Query* query) {
    bool is_placeholder =
        query->jointree->fromlist == NIL && query->setOperations == nullptr && !query->hasSubLinks;
    for (const TargetEntry* column : Each<TargetEntry>(query->targetList)) {
        is_placeholder = is_placeholder && ContainsDeep(column->expr, [](const Node* node, int) {
                             return IsA(node, Const) && As<Const>(node)->constisnull;
                         });
    }
    return is_placeholder;
}

// Whether the view had a placeholder before the current command, whose snapshot is still the active one.
bool HadPlaceholder(Oid view) {
    ScanKeyData key;
    ScanKeyInit(&key, Anum_pg_rewrite_ev_class, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(view));
    Relation rules = table_open(RewriteRelationId, AccessShareLock);
    SysScanDesc scan =
        systable_beginscan(rules, RewriteRelRulenameIndexId, true, GetActiveSnapshot(), 1, &key);
    bool had_placeholder = false;
    while (HeapTuple rule = systable_getnext(scan)) {
        if (strcmp(NameStr(As<FormData_pg_rewrite>(GETSTRUCT(rule))->rulename), ViewSelectRuleName) == 0) {
            bool is_null = false;
            const Datum action = heap_getattr(rule, Anum_pg_rewrite_ev_action, rules->rd_att, &is_null);
            const auto* queries = As<List>(stringToNode(TextDatumGetCString(action)));
            had_placeholder = IsPlaceholder(linitial_node(Query, queries));
        }
    }
    systable_endscan(scan);
    table_close(rules, AccessShareLock);
    return had_placeholder;
}

// The view that the command may have given another query, or InvalidOid.
Oid ReplacedView(const Node* command) {
    if (const auto* rule = As<RuleStmt>(command); IsA(command, RuleStmt) && rule->event == CMD_SELECT) {
        return RangeVarGetRelid(rule->relation, NoLock, true);
    }
    if (!IsA(command, ViewStmt) || !As<ViewStmt>(command)->replace) {
        return InvalidOid;
    }
    // The name alone does not tell, since a view of a temporary table is put in the temporary schema.
    SPI_connect();
    SPI_execute("SELECT objid FROM pg_catalog.pg_event_trigger_ddl_commands()", true, 1);
    bool is_null = true;
    const Datum view =
        SPI_processed > 0 ? SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &is_null) : 0;
    SPI_finish();
    return is_null ? InvalidOid : DatumGetObjectId(view);
}

}  // namespace

void KeepStatement(Oid view, const Query* query, const char* text) {
    // Nothing would remove it from a placeholder, or before ALTER EXTENSION has made the event trigger.
    if (IsPlaceholder(query) || !OidIsValid(get_event_trigger_oid("acer_forget_statement", true))) {
        return;
    }
    RunUtility(
        psprintf("CREATE OR REPLACE RULE %s AS ON DELETE TO %s WHERE %s::pg_catalog.text IS NULL "
                 "DO ALSO NOTHING",
                 quote_identifier(kStatementRule),
                 quote_qualified_identifier(get_namespace_name(get_rel_namespace(view)), get_rel_name(view)),
                 quote_literal_cstr(text)));
}

// The statement in a rule's condition. Null if the condition has another shape, as the owner could give it.
ACER_FUNCTION(acer_statement_in) {
    const auto* test = As<NullTest>(stringToNode(TextDatumGetCString(PG_GETARG_DATUM(0))));
    const Const* text = test != nullptr && IsA(test, NullTest) ? As<Const>(test->arg) : nullptr;
    if (text == nullptr || !IsA(text, Const) || text->consttype != TEXTOID || text->constisnull) {
        PG_RETURN_NULL();
    }
    return text->constvalue;
}

// The event trigger that runs after CREATE VIEW and CREATE RULE.
ACER_FUNCTION(acer_forget_statement) {
    const Oid view = ReplacedView(EventTriggerCommand(fcinfo));
    const ObjectAddress rule = {RewriteRelationId, get_rewrite_oid(view, kStatementRule, true), 0};
    // A parallel restore can bring the statement before it replaces the placeholder.
    if (OidIsValid(rule.objectId) && !HadPlaceholder(view)) {
        performDeletion(&rule, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
    }
    PG_RETURN_VOID();
}

}  // namespace acer
