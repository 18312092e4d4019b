// Loads the declarations and the rules, finds what each rule reads, and puts the rules in order.
#include <algorithm>
#include <set>

#include "inference/circuit/triggering_order.h"
#include "pg/runtime/guard.h"
#include "pg/trees/nodes.h"
#include "pg/trees/oid_list.h"
#include "rules/catalog/catalog.h"
#include "rules/catalog/declaration.h"
#include "rules/catalog/reach.h"
#include "rules/catalog/store.h"
#include "rules/storage/relations.h"
#include "rules/storage/witness.h"

extern "C" {
#include "utils/snapmgr.h"
}

namespace acer {
namespace {

// A rule whose policy is missing or malformed reads nothing. It raises an error only when it is needed.
Rule LoadRule(const StoredRule& stored, const std::function<bool(Oid)>& is_declared, Snapshot snapshot) {
    Rule rule{stored.name, stored.produces, stored.policy != nullptr ? stored.policy->version : 0, {}};
    const List* reads = pg::Call([&] {
        CHECK_FOR_INTERRUPTS();
        const Query* statement = stored.policy != nullptr ? stored.policy->body.statement : nullptr;
        return statement != nullptr ? RelationsRead(statement, is_declared, snapshot) : NIL;
    });
    rule.reads = pg::OidsIn(reads);
    ACER_ASSERT(std::ranges::is_sorted(rule.reads));
    return rule;
}

[[noreturn]] void RaiseWithoutRules(Oid table) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("table %s holds probabilities, but no rule produces it any more", QualifiedName(table)),
            errhint("Give it a rule again. Or call acer.declare_uncertain to take its rows for independent "
                    "events, or acer.declare_certain to take them for certain ones."));
}

void CheckNoWitness(Oid relation) {
    // A relation declared since the rule set was loaded has both a witness and a label.
    if (HasWitness(relation) && store::FindDeclaration(relation) == nullptr) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("uncertain relation %s was restored without its declaration", QualifiedName(relation)),
                errdetail("That is a security label, which the restore left out or could not set."),
                errhint("Call acer.declare_uncertain again, or acer.declare_certain."));
    }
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

// Runs inside pg::Call(). The caller sets has_rules.
RuleSet::RelationInfo RuleSet::RelationInfo::Of(const Labels& labels) {
    const Declaration* declaration = store::DeclarationIn(labels);
    return {declaration != nullptr ? std::optional(*declaration) : std::nullopt, store::IsType(labels)};
}

// One snapshot for the labels, the policies and the views, or a rule that is being replaced could be missed.
RuleSet RuleSet::Load() {
    Snapshot snapshot = pg::Call(store::TakeSnapshot);
    const List* all = pg::Call([&] { return Labels::All(snapshot); });
    RuleSet set;
    set.is_whole_ = true;
    for (const Labels* labels : Each<Labels>(all)) {
        set.loaded_[labels->relation] = pg::Call([&] { return RelationInfo::Of(*labels); });
    }
    set.AddBehind(pg::OidsIn(pg::Call([&] { return store::ProducedTables(all, snapshot); })), snapshot);
    pg::Call([&] { UnregisterSnapshot(snapshot); });
    return set;
}

RuleSet RuleSet::Load(const std::vector<Oid>& types) {
    Snapshot snapshot = pg::Call(store::TakeSnapshot);
    RuleSet set;
    set.AddBehind(types, snapshot);
    pg::Call([&] { UnregisterSnapshot(snapshot); });
    return set;
}

void RuleSet::AddBehind(std::vector<Oid> relations, Snapshot snapshot) {
    // These two run inside pg::Call().
    const auto load = [&](Oid relation) {
        const Labels labels = Labels::Of(relation, snapshot);
        loaded_[relation] = RelationInfo::Of(labels);
        return labels;
    };
    const std::function<bool(Oid)> is_declared = [&](Oid view) {
        if (!loaded_.contains(view)) {
            load(view);
        }
        return loaded_[view].declaration.has_value();
    };

    MemoryContext trees = pg::Call(
        [] { return AllocSetContextCreate(CurrentMemoryContext, "acer rule", ALLOCSET_DEFAULT_SIZES); });
    MemoryContext caller = MemoryContextSwitchTo(trees);
    for (std::set<Oid> seen; !relations.empty();) {
        const Oid relation = relations.back();
        relations.pop_back();
        if (!OidIsValid(relation) || !seen.insert(relation).second) {
            continue;
        }
        const List* stored_rules = pg::Call([&] { return store::RulesIn(load(relation), snapshot); });
        loaded_[relation].has_rules = stored_rules != NIL;
        for (const StoredRule* stored : Each<StoredRule>(stored_rules)) {
            const Rule& rule = rules_.emplace_back(LoadRule(*stored, is_declared, snapshot));
            relations.insert(relations.end(), rule.reads.begin(), rule.reads.end());
        }
        MemoryContextReset(trees);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(trees);

    for (Rule& rule : rules_) {
        for (const Oid read : rule.reads) {
            if (const std::optional<Declaration>& declaration = loaded_[read].declaration) {
                rule.declared_reads.push_back(*declaration);
            }
        }
    }
    // A restore can give two rules the same name. Their order must not depend on the order of loading.
    std::ranges::stable_sort(rules_, {}, &Rule::produces);
    rules_ = InTriggeringOrder(std::move(rules_));
}

const RuleSet::RelationInfo& RuleSet::InfoOf(Oid relation) const {
    static const RelationInfo certain;
    if (const auto found = loaded_.find(relation); found != loaded_.end()) {
        return found->second;
    }
    if (is_whole_ || !OidIsValid(relation)) {
        return certain;
    }
    LookedUp& other = others_[relation];
    if (const pg::CatalogMoment now = pg::CatalogMoment::Now(); other.moment != now) {
        other.info = pg::Call([&] {
            const Labels labels = Labels::Of(relation);
            RelationInfo info = RelationInfo::Of(labels);
            info.has_rules = store::RulesIn(labels, nullptr) != NIL;
            return info;
        });
        other.moment = now;
    }
    return other.info;
}

std::vector<Oid> RuleSet::relations() const {
    std::vector<Oid> relations;
    relations.reserve(loaded_.size());
    for (const auto& entry : loaded_) {
        relations.push_back(entry.first);
    }
    return relations;
}

void RuleSet::KeepStatements(Oid type) {
    statements_.reset(pg::Call([] {
                          return AllocSetContextCreate(TopMemoryContext, "acer kept rules",
                                                       ALLOCSET_START_SMALL_SIZES);
                      }),
                      MemoryContextDelete);
    for (const Rule* rule : RulesBehind({type})) {
        const Query* statement = StatementOf(*rule);
        EventColumns& columns = kept_columns_[rule->produces] = EventColumns::Of(rule->produces);
        pg::Call([&] {
            MemoryContext caller = MemoryContextSwitchTo(statements_.get());
            rules_[rule - rules_.data()].statement = pg::Copy(statement);
            columns.shape = CreateTupleDescCopy(columns.shape);
            MemoryContextSwitchTo(caller);
        });
    }
}

EventColumns RuleSet::ColumnsOf(Oid type) const {
    const auto kept = kept_columns_.find(type);
    if (kept == kept_columns_.end()) {
        return EventColumns::Of(type);
    }
    EventColumns columns = kept->second;
    columns.shape = pg::Call([&] { return CreateTupleDescCopy(columns.shape); });
    return columns;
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
    const RelationInfo& info = InfoOf(relation);
    if (info.declaration) {
        pg::Call([&] { CheckDeclaration(*info.declaration); });
        return &*info.declaration;
    }
    if (info.is_type && !info.has_rules) {
        pg::Call([&] { RaiseWithoutRules(relation); });
    }
    pg::Call([&] { CheckNoWitness(relation); });
    return nullptr;
}

std::vector<const Rule*> RuleSet::RulesBehind(const std::vector<Oid>& types) const {
    // One backward pass is enough, since a rule reads only what earlier rules produce.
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
    return InfoOf(relation).has_rules;
}

bool RuleSet::IsUncertain(Oid relation) const {
    const RelationInfo& info = InfoOf(relation);
    return info.declaration || info.is_type || info.has_rules;
}

}  // namespace acer
