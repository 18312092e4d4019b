// Loads the declarations and the rules, finds what each rule reads, and puts the rules in order.
#include <algorithm>
#include <set>

#include "inference/triggering_order.h"
#include "pg/guard.h"
#include "pg/nodes.h"
#include "rules/catalog.h"
#include "rules/declaration.h"
#include "rules/reach.h"
#include "rules/rule_view.h"
#include "rules/store.h"

extern "C" {
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
}

namespace acer {
namespace {

// False if the view is gone. A rule whose view is spoilt reads nothing, and fails
// only those who need it.
bool FindReads(const StoredRule& rule, const List* declared, Snapshot snapshot, List** reads) {
    CHECK_FOR_INTERRUPTS();
    const Query* view = StoredQueryOf(rule.view, snapshot);
    if (view == nullptr) {
        return false;
    }
    const RuleBody body = ReadRuleBody(view);
    *reads = body.statement != nullptr ? RelationsRead(body.statement, declared, snapshot) : NIL;
    return true;
}

std::vector<Rule> LoadRules(const List* declared, Snapshot snapshot) {
    const List* stored_rules = pg::Call([&] { return store::Rules(snapshot); });
    MemoryContext trees = pg::Call(
        [] { return AllocSetContextCreate(CurrentMemoryContext, "acer rule", ALLOCSET_DEFAULT_SIZES); });
    MemoryContext caller = MemoryContextSwitchTo(trees);
    std::vector<Rule> rules;
    for (const StoredRule* stored : pg::Each<StoredRule>(stored_rules)) {
        List* reads = NIL;
        if (pg::Call([&] { return FindReads(*stored, declared, snapshot, &reads); })) {
            Rule& rule = rules.emplace_back(Rule{stored->name, stored->produces, stored->view, {}});
            for (int i = 0; i < list_length(reads); ++i) {
                rule.reads.push_back(list_nth_oid(reads, i));
            }
        }
        MemoryContextReset(trees);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(trees);
    return rules;
}

std::vector<Rule> InTriggeringOrder(std::vector<Rule> rules) {
    std::vector<RuleSignature> signatures;
    signatures.reserve(rules.size());
    for (const Rule& rule : rules) {
        signatures.push_back({rule.name, rule.produces, rule.reads});
    }
    std::vector<Rule> ordered;
    ordered.reserve(rules.size());
    for (const size_t index : TriggeringOrder(signatures)) {
        ordered.push_back(std::move(rules[index]));
    }
    return ordered;
}

}  // namespace

RuleSet RuleSet::Load() {
    // One snapshot for the rows and the views, or a rule that is being replaced could be missed.
    Snapshot snapshot = pg::Call(store::TakeSnapshot);
    RuleSet set;
    List* declared = NIL;
    for (const Declaration* declaration :
         pg::Each<Declaration>(pg::Call([&] { return store::Declarations(snapshot); }))) {
        set.declarations_.push_back(*declaration);
        declared = pg::Call([&] { return lappend_oid(declared, declaration->relation); });
    }
    set.rules_ = InTriggeringOrder(LoadRules(declared, snapshot));
    pg::Call([&] { UnregisterSnapshot(snapshot); });

    for (const Rule& rule : set.rules_) {
        set.derived_.push_back(rule.produces);
    }
    std::ranges::sort(set.derived_);
    std::ranges::sort(set.declarations_, {}, &Declaration::relation);
    return set;
}

void RuleSet::KeepStatements(Oid type) {
    statements_.reset(pg::Call([] {
                          return AllocSetContextCreate(TopMemoryContext, "acer kept rules",
                                                       ALLOCSET_START_SMALL_SIZES);
                      }),
                      MemoryContextDelete);
    for (const Rule* rule : RulesBehind({type})) {
        const Query* statement = StatementOf(*rule);
        rules_[rule - rules_.data()].statement = pg::Call([&] {
            MemoryContext caller = MemoryContextSwitchTo(statements_.get());
            const Query* copy = pg::Copy(statement);
            MemoryContextSwitchTo(caller);
            return copy;
        });
    }
}

bool RuleSet::HasStoredRows() const {
    const List* declarations = pg::Call([] { return store::Declarations(nullptr); });
    const List* stored_rules = pg::Call([] { return store::Rules(nullptr); });
    bool has = list_length(declarations) == std::ssize(declarations_) &&
               list_length(stored_rules) == std::ssize(rules_);
    for (const Declaration* stored : pg::Each<Declaration>(declarations)) {
        has = has && std::ranges::count(declarations_, *stored) > 0;
    }
    for (const StoredRule* stored : pg::Each<StoredRule>(stored_rules)) {
        const auto rule = std::ranges::find(rules_, stored->view, &Rule::view);
        has = has && rule != rules_.end() && rule->name == stored->name && rule->produces == stored->produces;
    }
    return has;
}

const Declaration* RuleSet::DeclarationOf(Oid relation) const {
    const auto found = std::ranges::lower_bound(declarations_, relation, {}, &Declaration::relation);
    if (found == declarations_.end() || found->relation != relation) {
        return nullptr;
    }
    pg::Call([&] { CheckDeclaration(*found); });
    return &*found;
}

std::vector<const Rule*> RuleSet::RulesBehind(const std::vector<Oid>& types) const {
    // From the last, since a rule sees only what earlier ones produce.
    std::set<Oid> wanted(types.begin(), types.end());
    std::vector<const Rule*> needed;
    for (auto rule = rules_.rbegin(); rule != rules_.rend(); ++rule) {
        if (wanted.contains(rule->produces)) {
            needed.push_back(&*rule);
            wanted.insert(rule->reads.begin(), rule->reads.end());
        }
    }
    std::ranges::reverse(needed);
    return needed;
}

bool RuleSet::IsDerived(Oid relation) const {
    return std::ranges::binary_search(derived_, relation);
}

}  // namespace acer
