// acer.create_rule and acer.drop_rule. Both lock the rule's name, and then the produced table.
#include "pg/runtime/arguments.h"
#include "pg/trees/oid_list.h"
#include "query/frontend/statement.h"
#include "query/frontend/view.h"
#include "rules/api/type_hooks.h"
#include "rules/catalog/independence.h"
#include "rules/catalog/produced_table.h"
#include "rules/catalog/reach.h"
#include "rules/catalog/store.h"
#include "rules/infer/inference.h"
#include "rules/storage/dependents.h"
#include "rules/storage/own_table.h"
#include "rules/storage/owner_rights.h"
#include "rules/storage/relations.h"

extern "C" {
#include "catalog/namespace.h"
#include "parser/analyze.h"
#include "parser/parse_relation.h"
#include "tcop/tcopprot.h"
}

namespace acer {
namespace {

// While one is alive, the server's errors say which rule they are about.
class RuleContext {
public:
    explicit RuleContext(const char* rule) : frame_{error_context_stack, Report, const_cast<char*>(rule)} {
        error_context_stack = &frame_;
    }
    RuleContext(const RuleContext&) = delete;
    RuleContext& operator=(const RuleContext&) = delete;
    ~RuleContext() { error_context_stack = frame_.previous; }

private:
    static void Report(void* rule) { errcontext("creating rule \"%s\"", static_cast<const char*>(rule)); }

    ErrorContextCallback frame_;
};

// Locks a rule's name until the transaction ends, and returns the table that has the rule, or InvalidOid. A
// schema that is restored beside its original repeats its rules' names; the search path then decides.
Oid LockRuleName(const char* name) {
    LockName(store::Schema(), name);
    const List* tables = store::TablesWithRule(name);
    if (list_length(tables) <= 1) {
        return tables != NIL ? linitial_oid(tables) : InvalidOid;
    }
    List* meant = NIL;
    for (int i = 0; i < list_length(tables); ++i) {
        const Oid table = list_nth_oid(tables, i);
        if (RelationIsVisible(table) && has_privs_of_role(GetUserId(), OwnerOf(table))) {
            meant = lappend_oid(meant, table);
        }
    }
    if (list_length(meant) != 1) {
        ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_ALIAS),
                errmsg("tables %s and %s both have a rule \"%s\"", QualifiedName(linitial_oid(tables)),
                       QualifiedName(lsecond_oid(tables)), name),
                errhint("Set search_path to the schema of the one that you mean."));
    }
    return linitial_oid(meant);
}

void Remove(Oid table, const char* name) {
    LockOwnRelation(table, AccessExclusiveLock);
    // A cascading drop takes no lock on the name, and may have come first.
    if (const StoredRule* rule = store::FindRule(table, name)) {
        store::RemoveRule(*rule);
    }
}

// Returns the table that the old rule produced, if there was one.
Oid MakeWayFor(const char* name, bool replace) {
    if (*name == '\0') {
        ereport(ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("name of a rule must not be empty"));
    }
    const Oid table = LockRuleName(name);
    if (!OidIsValid(table)) {
        return InvalidOid;
    }
    const StoredRule* old = store::FindRule(table, name);
    if (!replace && old != nullptr && old->policy != nullptr) {
        ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT), errmsg("rule \"%s\" already exists", name),
                errhint("Pass replace => true to replace it."));
    }
    Remove(table, name);
    return table;
}

// Deparses and reparses the statement, so that a rule that would not survive a dump is never created.
Query* AsRestored(Query* statement) {
    const char* text = TextOfQuery(statement);
    return parse_analyze_fixedparams(linitial_node(RawStmt, pg_parse_query(text)), text, nullptr, 0, nullptr);
}

void CheckStatement(const char* name, Query* statement) {
    if (isQueryUsingTempRelation(statement)) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("rule \"%s\" cannot read a temporary relation", name),
                errdetail("Rules are shared by all sessions."), errhint("Use an unlogged table."));
    }
    CheckRepeatable(name, statement);
    CheckReadable(statement);
}

void NoteNoRecursion(const char* name, Oid table) {
    ereport(NOTICE,
            errmsg("rule \"%s\" reads its own type \"%s\", and fires only once", name, get_rel_name(table)),
            errdetail("It sees the events of the rules that fire before it, and not its own."),
            errhint("For a chain of any length, use WITH RECURSIVE or a pattern."));
}

// A table's first rule changes what it means to the rules that already read it.
void CheckRulesAffected(const char* name, Oid table, bool is_first) {
    std::vector<Oid> types = pg::OidsIn(is_first ? pg::Call([&] { return PossibleReadersOf(table); }) : NIL);
    types.push_back(table);
    const RuleSet rules = RuleSet::Load(types);
    if (is_first) {
        CheckNewlyUncertain(rules, table);
    }
    for (const Rule& rule : rules.rules()) {
        if (rule.produces == table && rule.name == name) {
            CheckRule(rules, rule);
            if (std::ranges::binary_search(rule.reads, table)) {
                pg::Call([&] { NoteNoRecursion(name, table); });
            }
        } else if (is_first && std::ranges::binary_search(rule.reads, table)) {
            const Caller caller = pg::Call([&] { return BecomeOwnerOf(rule.produces); });
            CheckRule(rules, rule);
            pg::Call([&] { RestoreCaller(caller); });
        }
    }
}

void CreateRule(const char* name, const char* produces, const char* text, bool replace) {
    const RuleContext context(name);
    const Oid old_table = pg::Call([&] { return MakeWayFor(name, replace); });
    Query* statement = AnalyseStatement(text, Parameters()).query;
    pg::Call([&] { CheckStatement(name, statement); });

    const Oid table = pg::Call([&] { return OpenProducedTable(name, produces, statement); });
    const bool is_first = table != old_table && !pg::Call([&] { return store::IsProduced(table); });
    const EventColumns columns = EventColumns::Of(table);
    pg::Call([&] {
        List* targets = MatchColumns(name, statement, table, columns, table == old_table);
        store::Put(StoredType{table, columns.probability, columns.low, columns.high});
        store::ListRule(table, name);
        CreateRulePolicy(table, {name, text, AsRestored(statement), targets});
        if (OidIsValid(old_table)) {
            store::ReleaseUnlessProduced(old_table);
        }
    });
    CheckRulesAffected(name, table, is_first);
    type_hooks.rules_changed(table);
    if (OidIsValid(old_table) && old_table != table) {
        type_hooks.rules_changed(old_table);
    }
}

}  // namespace

ACER_FUNCTION(acer_create_rule) {
    PreventCommandIfReadOnly("acer.create_rule()");
    pg::Enter([&] {
        const char* name = TextArgument(fcinfo, 0, "name");
        const char* produces = TextArgument(fcinfo, 1, "produces");
        const char* statement = TextArgument(fcinfo, 2, "statement");
        CreateRule(name, produces, statement, DatumGetBool(RequiredArgument(fcinfo, 3, "replace")));
    });
    PG_RETURN_VOID();
}

ACER_FUNCTION(acer_drop_rule) {
    PreventCommandIfReadOnly("acer.drop_rule()");
    const char* name = pg::Enter([&] { return TextArgument(fcinfo, 0, "name"); });
    const bool if_exists = DatumGetBool(pg::Enter([&] { return RequiredArgument(fcinfo, 1, "if_exists"); }));
    if (const Oid table = LockRuleName(name); OidIsValid(table)) {
        Remove(table, name);
        store::ReleaseUnlessProduced(table);
        pg::Enter([&] { type_hooks.rules_changed(table); });
    } else if (if_exists) {
        ereport(NOTICE, errmsg("rule \"%s\" does not exist, skipping", name));
    } else {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT), errmsg("rule \"%s\" does not exist", name),
                errhint("The view acer.rules lists the rules."));
    }
    PG_RETURN_VOID();
}

}  // namespace acer
