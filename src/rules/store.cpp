#include "rules/store.h"

#include <initializer_list>

#include "rules/own_table.h"
#include "rules/regcolumn.h"

extern "C" {
#include "catalog/pg_extension.h"
#include "utils/snapmgr.h"
}

namespace acer::store {
namespace {

constexpr Table kDeclarations = {"stored_declarations", 3, 1};
constexpr Table kTypes = {"stored_types", 4, 1};
constexpr Table kRules = {"stored_rules", 5, 3};

constexpr Path kDeclarationByRelation = {kDeclarations, "stored_declarations_pkey", 1};
constexpr Path kTypeByRelation = {kTypes, "stored_types_pkey", 1};
constexpr Path kRuleByName = {kRules, "stored_rules_pkey", 1, F_TEXTEQ};
constexpr Path kRulesByProduct = {kRules, "stored_rules_produces_idx", 2};
constexpr Path kRuleByView = {kRules, "stored_rules_definition_key", 3};

// A relation, and then some of its columns.
Row RowOfColumns(Oid relation, std::initializer_list<AttrNumber> columns) {
    Row row = {{ObjectIdGetDatum(relation)}};
    int index = 1;
    for (const AttrNumber column : columns) {
        row.values[index] = RegcolumnDatum(relation, column);
        row.nulls[index++] = column == InvalidAttrNumber;
    }
    return row;
}

AttrNumber ColumnAt(const Row& row, int index) {
    return row.nulls[index] ? InvalidAttrNumber : RegcolumnNumber(row.values[index]);
}

Declaration ToDeclaration(const Row& row) {
    return {row.relation(0), ColumnAt(row, 1), ColumnAt(row, 2)};
}

StoredType ToType(const Row& row) {
    return {row.relation(0), ColumnAt(row, 1), ColumnAt(row, 2), ColumnAt(row, 3)};
}

StoredRule ToRule(const Row& row) {
    return {row.string(0), row.relation(1), row.relation(2), DatumGetInt16(row.values[3]), row.string(4)};
}

}  // namespace

Snapshot TakeSnapshot() {
    InvalidateCatalogSnapshot();
    return RegisterSnapshot(GetCatalogSnapshot(ExtensionRelationId));
}

List* Declarations(Snapshot snapshot) {
    return Select({kDeclarations}, 0, snapshot, ToDeclaration);
}

List* Rules(Snapshot snapshot) {
    return Select({kRules}, 0, snapshot, ToRule);
}

List* RulesProducing(Oid relation) {
    return Select(kRulesByProduct, ObjectIdGetDatum(relation), nullptr, ToRule);
}

const Declaration* FindDeclaration(Oid relation) {
    return Find(kDeclarationByRelation, ObjectIdGetDatum(relation), ToDeclaration);
}

const StoredType* FindType(Oid relation) {
    return Find(kTypeByRelation, ObjectIdGetDatum(relation), ToType);
}

const StoredRule* FindRule(const char* name) {
    return Find(kRuleByName, CStringGetTextDatum(name), ToRule);
}

bool IsProduced(Oid relation) {
    return Find(kRulesByProduct, ObjectIdGetDatum(relation), ToRule) != nullptr;
}

void Put(const Declaration& declaration) {
    RemoveDeclaration(declaration.relation);
    Insert(kDeclarations, RowOfColumns(declaration.relation, {declaration.probability, declaration.id}));
}

void Put(const StoredType& type) {
    RemoveType(type.relation);
    Insert(kTypes, RowOfColumns(type.relation, {type.probability, type.low, type.high}));
}

void Put(const StoredRule& rule) {
    const Datum name = CStringGetTextDatum(rule.name);
    Delete(kRuleByName, name);
    Insert(kRules, {{name, ObjectIdGetDatum(rule.produces), ObjectIdGetDatum(rule.view),
                     Int16GetDatum(rule.format), CStringGetTextDatum(rule.statement)}});
}

void RemoveDeclaration(Oid relation) {
    Delete(kDeclarationByRelation, ObjectIdGetDatum(relation));
}

void RemoveType(Oid relation) {
    Delete(kTypeByRelation, ObjectIdGetDatum(relation));
}

void RemoveRule(Oid view) {
    Delete(kRuleByView, ObjectIdGetDatum(view));
}

}  // namespace acer::store
