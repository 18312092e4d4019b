// Declarations and rules, as they are kept with their relations: see labels.h and rule_policy.h.
//
// A produced table's label lists its rules, and a policy holds each. A restore creates the label with the
// table and the policies last, and may fail to create either. A rule that is listed but has no policy is
// called lost; a policy that is not listed was restored without the labels. Both raise an error when needed.
//
// They are read as of now, whatever the isolation level. A writer has checked that the current user owns the
// relation, and holds kDefinitionLock on it. Everything here may raise a server error.
#pragma once

#include "rules/catalog/catalog.h"
#include "rules/storage/labels.h"
#include "rules/storage/rule_policy.h"

namespace acer {

// Which of a produced table's columns are not attributes; InvalidAttrNumber where it has none.
struct StoredType {
    Oid relation;
    AttrNumber probability;
    AttrNumber low;
    AttrNumber high;
};

struct StoredRule {
    const char* name;
    Oid produces;
    const RulePolicy* policy;  // null if the rule is lost
    bool is_listed;
};

namespace store {

// A registered snapshot of this moment, under which the labels agree with the policies and the views.
Snapshot TakeSnapshot();

// Null if the relation is not declared.
const Declaration* DeclarationIn(const Labels& labels);
// Whether rules produce it, or did and left probabilities in it.
bool IsType(const Labels& labels);
bool ListsRules(const Labels& labels);
StoredType TypeIn(const Labels& labels);
// A list of StoredRules. A null snapshot means now.
List* RulesIn(const Labels& labels, Snapshot snapshot);
// The OIDs of the tables that rules produce, in order. `all` is Labels::All() under the same snapshot.
List* ProducedTables(const List* all, Snapshot snapshot);

// Null if there is none.
const Declaration* FindDeclaration(Oid relation);
const StoredRule* FindRule(Oid produces, const char* name);
// A list of OIDs.
List* DeclaredRelations();
// The tables that have a rule of that name. Only a restore can make them several.
List* TablesWithRule(const char* name);
bool IsProduced(Oid relation);

// A relation is declared or is a type: a declaration takes the place of a type that has no rules.
void Put(const Declaration& declaration);
void Put(const StoredType& type);
// Leaves an ordinary relation. It must have no rules.
void MakeCertain(Oid relation);

// The rule is lost until CreateRulePolicy() is called too.
void ListRule(Oid produces, const char* name);
void RemoveRule(const StoredRule& rule);
// Call after removing a rule. A table with no rules left becomes an ordinary one if all its rows are certain.
void ReleaseUnlessProduced(Oid table);

}  // namespace store
}  // namespace acer
