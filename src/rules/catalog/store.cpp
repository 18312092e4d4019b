#include "rules/catalog/store.h"

#include "pg/trees/nodes.h"
#include "rules/storage/inert_policy.h"
#include "rules/storage/relations.h"
#include "rules/storage/witness.h"

extern "C" {
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_policy.h"
#include "executor/tuptable.h"
#include "utils/snapmgr.h"
}

namespace acer::store {
namespace {

// The items of a relation's label.
constexpr const char* kUncertain = "uncertain";
constexpr const char* kHasId = "has_id";
constexpr const char* kType = "event_type";
constexpr const char* kRule = "rule";

// The relation's labels, as they would be if it were neither declared nor a type.
Labels CertainLabels(Oid relation) {
    Labels labels = Labels::Of(relation);
    for (const char* item : {kUncertain, kHasId, kType}) {
        labels.Remove(item);
    }
    labels.columns = {};
    return labels;
}

// Pairs the names that the label lists with the policies.
List* RulesOf(const Labels& labels, List* policies) {
    List* rules = NIL;
    for (const char* name : Each<char>(labels.Values(kRule))) {
        StoredRule rule = {name, labels.relation, nullptr, true};
        for (const RulePolicy* policy : Each<RulePolicy>(policies)) {
            // A malformed policy can be recognized only by its policy name.
            const bool holds = policy->body.name != nullptr ? strcmp(policy->body.name, name) == 0
                                                            : strcmp(policy->name, PolicyNameOf(name)) == 0;
            rule.policy = holds ? policy : rule.policy;
        }
        policies = list_delete_ptr(policies, As(rule.policy));
        rules = lappend(rules, pg::New(rule));
    }
    for (const RulePolicy* policy : Each<RulePolicy>(policies)) {
        if (policy->body.name != nullptr) {
            rules = lappend(rules, pg::New(StoredRule{policy->body.name, labels.relation, policy, false}));
        }
    }
    return rules;
}

const StoredRule* RuleNamed(const List* rules, const char* name) {
    for (const StoredRule* rule : Each<StoredRule>(rules)) {
        if (strcmp(rule->name, name) == 0) {
            return rule;
        }
    }
    return nullptr;
}

bool HasUncertainRow(Oid table, AttrNumber probability) {
    Relation relation = table_open(table, NoLock);
    TupleTableSlot* row = table_slot_create(relation, nullptr);
    Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
    TableScanDesc scan = table_beginscan(relation, snapshot, 0, nullptr);
    bool found = false;
    while (!found && table_scan_getnextslot(scan, ForwardScanDirection, row)) {
        CHECK_FOR_INTERRUPTS();
        bool is_null = false;
        const Datum value = slot_getattr(row, probability, &is_null);
        found = !is_null && DatumGetFloat8(value) != 1;
    }
    table_endscan(scan);
    UnregisterSnapshot(snapshot);
    ExecDropSingleTupleTableSlot(row);
    table_close(relation, NoLock);
    return found;
}

// Also true where the rows cannot be examined.
bool MayHoldUncertainRows(const StoredType& type) {
    if (type.probability == InvalidAttrNumber) {
        return false;
    }
    bool may = get_atttype(type.relation, type.probability) != FLOAT8OID;
    const List* tables = find_all_inheritors(type.relation, AccessShareLock, nullptr);
    for (int i = 0; i < list_length(tables) && !may; ++i) {
        const Oid table = list_nth_oid(tables, i);
        const char kind = get_rel_relkind(table);
        if (kind == RELKIND_RELATION && get_rel_persistence(table) != RELPERSISTENCE_TEMP) {
            may = HasUncertainRow(table, ColumnInChild(type.relation, type.probability, table));
        } else {
            may = kind != RELKIND_PARTITIONED_TABLE;
        }
    }
    return may;
}

}  // namespace

Snapshot TakeSnapshot() {
    InvalidateCatalogSnapshot();
    return RegisterSnapshot(GetCatalogSnapshot(PolicyRelationId));
}

const Declaration* DeclarationIn(const Labels& labels) {
    if (!labels.Has(kUncertain)) {
        return nullptr;
    }
    AttrNumber id = labels.column(ColumnRole::kId);
    if (id == InvalidAttrNumber && labels.Has(kHasId)) {
        id = Declaration::kLostColumn;
    }
    return pg::New(Declaration{labels.relation, labels.column(ColumnRole::kProbability), id});
}

bool IsType(const Labels& labels) {
    return labels.Has(kType);
}

bool ListsRules(const Labels& labels) {
    return labels.Has(kRule);
}

StoredType TypeIn(const Labels& labels) {
    if (!IsType(labels)) {
        return {labels.relation, InvalidAttrNumber, InvalidAttrNumber, InvalidAttrNumber};
    }
    return {labels.relation, labels.column(ColumnRole::kProbability), labels.column(ColumnRole::kLow),
            labels.column(ColumnRole::kHigh)};
}

List* RulesIn(const Labels& labels, Snapshot snapshot) {
    return RulesOf(labels, RulePoliciesOn(labels.relation, snapshot));
}

List* ProducedTables(const List* all, Snapshot snapshot) {
    List* tables = TablesWithRulePolicies(snapshot);
    for (const Labels* labels : Each<Labels>(all)) {
        tables = ListsRules(*labels) ? lappend_oid(tables, labels->relation) : tables;
    }
    return SortUniqueOids(tables);
}

const Declaration* FindDeclaration(Oid relation) {
    return DeclarationIn(Labels::Of(relation));
}

const StoredRule* FindRule(Oid produces, const char* name) {
    const Labels labels = Labels::Of(produces);
    const StoredRule* rule =
        RuleNamed(RulesOf(labels, RulePoliciesOn(produces, nullptr, PolicyNameOf(name))), name);
    // After a restore into another encoding a long name is cut and hashed differently, so try all policies.
    return rule != nullptr && rule->policy != nullptr ? rule : RuleNamed(RulesIn(labels, nullptr), name);
}

List* DeclaredRelations() {
    return Labels::RelationsWith(kUncertain);
}

List* TablesWithRule(const char* name) {
    return list_concat_unique_oid(TablesWithRulePolicies(nullptr, PolicyNameOf(name)),
                                  Labels::RelationsWith(kRule, name));
}

bool IsProduced(Oid relation) {
    return RulesIn(Labels::Of(relation), nullptr) != NIL;
}

void Put(const Declaration& declaration) {
    Labels labels = CertainLabels(declaration.relation);
    labels.Add(kUncertain);
    labels.column(ColumnRole::kProbability) = declaration.probability;
    if (declaration.id != InvalidAttrNumber) {
        labels.Add(kHasId);
    }
    if (declaration.id != Declaration::kLostColumn) {
        labels.column(ColumnRole::kId) = declaration.id;
    }
    labels.Write();
    AddWitness(declaration.relation);
}

void Put(const StoredType& type) {
    Labels labels = CertainLabels(type.relation);
    labels.items = lcons(makeDefElem(pstrdup(kType), nullptr, -1), labels.items);
    labels.column(ColumnRole::kProbability) = type.probability;
    labels.column(ColumnRole::kLow) = type.low;
    labels.column(ColumnRole::kHigh) = type.high;
    labels.Write();
}

void MakeCertain(Oid relation) {
    CertainLabels(relation).Write();
    RemoveWitness(relation);
}

void ListRule(Oid produces, const char* name) {
    Labels labels = Labels::Of(produces);
    labels.Add(kRule, name);
    labels.Write();
}

void RemoveRule(const StoredRule& rule) {
    if (rule.policy != nullptr) {
        DropPolicy(rule.policy->oid);
    }
    Labels labels = Labels::Of(rule.produces);
    labels.Remove(kRule, rule.name);
    labels.Write();
}

void ReleaseUnlessProduced(Oid table) {
    const Labels labels = Labels::Of(table);
    if (IsType(labels) && !IsProduced(table) && !MayHoldUncertainRows(TypeIn(labels))) {
        MakeCertain(table);
    }
}

}  // namespace acer::store
