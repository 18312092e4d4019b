// acer.create_rule and acer.drop_rule. Both lock the rule's name, then the produced table, then the view.
#include "pg/arguments.h"
#include "query/statement.h"
#include "rules/inference.h"
#include "rules/owner_rights.h"
#include "rules/produced_table.h"
#include "rules/reach.h"
#include "rules/relations.h"
#include "rules/rule_view.h"
#include "rules/store.h"
#include "rules/type_hooks.h"

extern "C" {
#include "miscadmin.h"
#include "parser/parse_relation.h"
#include "utils/lsyscache.h"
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

// The rule of that name, or null. Nobody else can make one until the transaction ends.
const StoredRule* LockRuleName(const char* name) {
    LockName(store::Schema(), name);
    return store::FindRule(name);
}

void Remove(const StoredRule& rule) {
    LockOwnRelation(rule.produces, kDefinitionLock);
    LockRelationOid(rule.view, AccessExclusiveLock);
    // A cascading drop takes no lock on the name, and may have come first.
    if (RelationExists(rule.view)) {
        store::RemoveRule(rule.view);
        DropRuleView(rule.view);
    }
}

void ForgetUnlessProduced(Oid table) {
    if (store::IsProduced(table)) {
        return;
    }
    store::RemoveType(table);
    const bool is_read = pg::Enter([&] {
        const RuleSet rules = RuleSet::Load();
        return std::ranges::any_of(
            rules.rules(), [&](const Rule& rule) { return std::ranges::count(rule.reads, table) > 0; });
    });
    if (is_read) {
        ereport(WARNING,
                errmsg("no rule produces \"%s\" any more, but some still read it", get_rel_name(table)),
                errdetail("They will take the rows that it stores for certain events."));
    }
}

// Returns the table that the old rule produced, if there was one.
Oid MakeWayFor(const char* name, bool replace) {
    if (*name == '\0') {
        ereport(ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("name of a rule must not be empty"));
    }
    const StoredRule* old = LockRuleName(name);
    if (old == nullptr) {
        return InvalidOid;
    }
    if (!replace) {
        ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT), errmsg("rule \"%s\" already exists", name),
                errhint("Pass replace => true to replace it."));
    }
    Remove(*old);
    return old->produces;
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

// A table's first rule changes what it means to the rules that already read it.
void CheckRulesAffected(Oid view, Oid table, bool is_first) {
    const RuleSet rules = RuleSet::Load();
    for (const Rule& rule : rules.rules()) {
        if (rule.view == view) {
            CheckRule(rules, rule);
        } else if (is_first && std::ranges::binary_search(rule.reads, table)) {
            const Caller caller = pg::Call([&] { return BecomeOwnerOf(rule.produces); });
            CheckRule(rules, rule);
            pg::Call([&] { ReturnTo(caller); });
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
    const Oid view = pg::Call([&] {
        const Oid made =
            CreateRuleView(name, {statement, table, MatchColumns(name, statement, table, columns)});
        store::Put(StoredType{table, columns.probability, columns.low, columns.high});
        store::Put(StoredRule{name, table, made, kRuleViewFormat, text});
        if (OidIsValid(old_table)) {
            ForgetUnlessProduced(old_table);
        }
        return made;
    });
    CheckRulesAffected(view, table, is_first);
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
    if (const StoredRule* rule = LockRuleName(name)) {
        Remove(*rule);
        ForgetUnlessProduced(rule->produces);
        pg::Enter([&] { type_hooks.rules_changed(rule->produces); });
    } else if (if_exists) {
        ereport(NOTICE, errmsg("rule \"%s\" does not exist, skipping", name));
    } else {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT), errmsg("rule \"%s\" does not exist", name),
                errhint("The view acer.rules lists the rules."));
    }
    PG_RETURN_VOID();
}

}  // namespace acer
