#include "rules/rule_view.h"

#include "pg/nodes.h"
#include "query/result_shape.h"
#include "query/view.h"
#include "rules/relations.h"
#include "rules/store.h"

extern "C" {
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_authid.h"
#include "commands/tablecmds.h"
#include "commands/view.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "parser/analyze.h"
#include "parser/parsetree.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
}

namespace acer {
namespace {

// The space keeps these names apart from any that the extension will ever have.
char* ChooseViewName(const char* rule, Oid schema) {
    for (int attempt = 1;; ++attempt) {
        const char* suffix = attempt == 1 ? "" : psprintf(" %d", attempt);
        const int room = NAMEDATALEN - 1 - static_cast<int>(strlen("rule ") + strlen(suffix));
        const int kept = pg_mbcliplen(rule, static_cast<int>(strlen(rule)), room);
        char* name = psprintf("rule %.*s%s", kept, rule, suffix);
        if (!OidIsValid(get_relname_relid(name, schema))) {
            return name;
        }
    }
}

// By way of text, as a restore will make it, so that a rule that could not be dumped is never created.
Query* MakeViewQuery(const RuleBody& body, const char* schema) {
    StringInfo targets = makeStringInfo();
    for (int i = 0; i < list_length(body.targets); ++i) {
        const char* column = get_attname(body.produces, list_nth_int(body.targets, i), false);
        appendStringInfo(targets, "%s%s", i > 0 ? ", " : "", quote_identifier(column));
    }
    const char* text = psprintf(
        "SELECT FROM (%s) statement, (SELECT %s FROM ONLY %s) produces WHERE %s._holds_rule()",
        TextOfQuery(body.statement), targets->data, QualifiedName(body.produces), quote_identifier(schema));
    return parse_analyze_fixedparams(linitial_node(RawStmt, pg_parse_query(text)), text, nullptr, 0, nullptr);
}

// The range table entry of a query's FROM item, if that has so many items and this one is of that kind.
RangeTblEntry* FromItem(const Query* query, int items, int index, RTEKind kind) {
    const List* from = query->jointree->fromlist;
    if (list_length(from) != items || !IsA(list_nth(from, index), RangeTblRef)) {
        return nullptr;
    }
    RangeTblEntry* entry = rt_fetch(list_nth_node(RangeTblRef, from, index)->rtindex, query->rtable);
    return entry->rtekind == kind && !entry->lateral ? entry : nullptr;
}

}  // namespace

Oid CreateRuleView(const char* rule, const RuleBody& body) {
    const Oid schema = store::Schema();
    Query* query = MakeViewQuery(body, get_namespace_name(schema));
    CreateStmt* definition = makeNode(CreateStmt);
    definition->relation = makeRangeVar(get_namespace_name(schema), ChooseViewName(rule, schema), -1);
    definition->options = list_make1(makeDefElem(pstrdup("security_invoker"), nullptr, -1));

    // Users cannot create in our schema. CREATE VIEW as a superuser would analyse their text as one, and
    // reading a literal can run a domain's check; these two steps run no code of theirs.
    Oid user = InvalidOid;
    int security = 0;
    GetUserIdAndSecContext(&user, &security);
    SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID, security | SECURITY_LOCAL_USERID_CHANGE);
    const Oid view =
        DefineRelation(definition, RELKIND_VIEW, OwnerOf(body.produces), nullptr, nullptr).objectId;
    CommandCounterIncrement();
    StoreViewQuery(view, query, false);
    SetUserIdAndSecContext(user, security);
    CommandCounterIncrement();
    return view;
}

void DropRuleView(Oid view) {
    const ObjectAddress address = {RelationRelationId, view, 0};
    performDeletion(&address, DROP_RESTRICT, 0);
    CommandCounterIncrement();
}

RuleBody ReadRuleBody(const Query* view) {
    const RangeTblEntry* statement = FromItem(view, 2, 0, RTE_SUBQUERY);
    const RangeTblEntry* produces = FromItem(view, 2, 1, RTE_SUBQUERY);
    if (statement == nullptr || produces == nullptr || view->cteList != NIL) {
        return {};
    }
    const RangeTblEntry* table = FromItem(produces->subquery, 1, 0, RTE_RELATION);
    if (table == nullptr) {
        return {};
    }
    List* targets = NIL;
    for (const TargetEntry* target : pg::Each<TargetEntry>(produces->subquery->targetList)) {
        if (!IsA(target->expr, Var) || pg::As<Var>(target->expr)->varattno <= 0) {
            return {};
        }
        targets = list_append_unique_int(targets, pg::As<Var>(target->expr)->varattno);
    }
    if (list_length(targets) < list_length(ColumnsOf(statement->subquery))) {
        return {};
    }
    return {statement->subquery, table->relid, targets};
}

}  // namespace acer
