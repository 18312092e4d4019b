// Loads the declarations and the rules, finds what each rule reads, and puts the rules in order.
#include <algorithm>
#include <set>

#include "inference/triggering_order.h"
#include "pg/guard.h"
#include "pg/nodes.h"
#include "rules/catalog.h"
#include "rules/declaration.h"
#include "rules/reach.h"
#include "rules/relations.h"
#include "rules/store.h"
#include "rules/witness.h"

extern "C" {
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
}

namespace acer {
namespace {

// A rule that is lost or spoilt reads nothing, and fails only those who need it.
Rule LoadRule(const StoredRule& stored, const List* declared, Snapshot snapshot) {
    Rule rule{stored.name, stored.produces, stored.policy != nullptr ? stored.policy->version : 0, {}};
    const List* reads = pg::Call([&] {
        CHECK_FOR_INTERRUPTS();
        const Query* statement = stored.policy != nullptr ? stored.policy->body.statement : nullptr;
        return statement != nullptr ? RelationsRead(statement, declared, snapshot) : NIL;
    });
    for (int i = 0; i < list_length(reads); ++i) {
        rule.reads.push_back(list_nth_oid(reads, i));
    }
    return rule;
}

std::vector<Rule> LoadRules(const List* tables, const List* declared, Snapshot snapshot) {
    MemoryContext trees = pg::Call(
        [] { return AllocSetContextCreate(CurrentMemoryContext, "acer rule", ALLOCSET_DEFAULT_SIZES); });
    MemoryContext caller = MemoryContextSwitchTo(trees);
    std::vector<Rule> rules;
    for (int i = 0; i < list_length(tables); ++i) {
        const List* stored_rules =
            pg::Call([&] { return store::RulesIn(Labels::Of(list_nth_oid(tables, i), snapshot), snapshot); });
        for (const StoredRule* stored : pg::Each<StoredRule>(stored_rules)) {
            rules.push_back(LoadRule(*stored, declared, snapshot));
        }
        MemoryContextReset(trees);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(trees);
    return rules;
}

[[noreturn]] void RaiseWithoutRules(Oid table) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("table %s holds probabilities, but no rule produces it any more", QualifiedName(table)),
            errhint("Give it a rule again. Or call acer.declare_uncertain to take its rows for independent "
                    "events, or acer.declare_certain to take them for certain ones."));
}

void CheckNoWitness(Oid relation) {
    // A declaration that is newer than the rule set has both.
    if (HasWitness(relation) && store::FindDeclaration(relation) == nullptr) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("uncertain relation %s was restored without its declaration", QualifiedName(relation)),
                errdetail("That is a security label, which the restore left out or could not set."),
                errhint("Call acer.declare_uncertain again, or acer.declare_certain."));
    }
}

const Declaration* FindIn(const std::vector<Declaration>& sorted, Oid relation) {
    const auto found = std::ranges::lower_bound(sorted, relation, {}, &Declaration::relation);
    return found != sorted.end() && found->relation == relation ? &*found : nullptr;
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
    // One snapshot for the labels, the policies and the views, or a rule that is being replaced could be
    // missed.
    Snapshot snapshot = pg::Call(store::TakeSnapshot);
    const List* all = pg::Call([&] { return Labels::All(snapshot); });
    RuleSet set;
    List* declared = NIL;
    for (const Labels* labels : pg::Each<Labels>(all)) {
        const Declaration* declaration = pg::Call([&] { return store::DeclarationIn(*labels); });
        if (declaration != nullptr) {
            set.declarations_.push_back(*declaration);
            declared = pg::Call([&] { return lappend_oid(declared, labels->relation); });
        }
        if (declaration != nullptr || store::IsType(*labels)) {
            set.uncertain_.push_back(labels->relation);
        }
    }
    const List* produced = pg::Call([&] { return store::ProducedTables(all, snapshot); });
    set.rules_ = InTriggeringOrder(LoadRules(produced, declared, snapshot));
    pg::Call([&] { UnregisterSnapshot(snapshot); });

    std::ranges::sort(set.declarations_, {}, &Declaration::relation);
    for (Rule& rule : set.rules_) {
        set.derived_.push_back(rule.produces);
        set.uncertain_.push_back(rule.produces);
        for (const Oid read : rule.reads) {
            if (const Declaration* declaration = FindIn(set.declarations_, read)) {
                rule.declared_reads.push_back(*declaration);
            }
        }
    }
    std::ranges::sort(set.derived_);
    std::ranges::sort(set.uncertain_);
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

RuleSet RuleSet::WithChancesAsWritten() const {
    RuleSet copy = *this;
    for (Rule& rule : copy.rules_) {
        rule.declared_reads.clear();
        rule.statement = nullptr;
    }
    return copy;
}

const Declaration* RuleSet::DeclarationOf(Oid relation) const {
    const Declaration* found = FindIn(declarations_, relation);
    if (found == nullptr) {
        if (std::ranges::binary_search(uncertain_, relation) && !IsDerived(relation)) {
            pg::Call([&] { RaiseWithoutRules(relation); });
        }
        pg::Call([&] { CheckNoWitness(relation); });
        return nullptr;
    }
    pg::Call([&] { CheckDeclaration(*found); });
    return found;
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
