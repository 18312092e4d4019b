// Finds or makes the table that a new rule produces, and matches the statement's columns to the table's.
// All of it may raise a server error, which names the rule.
#pragma once

#include "rules/catalog/catalog.h"

namespace acer {

// The table of that name, which the current user owns, under kDefinitionLock. If it is missing, it is made
// from the statement's columns.
Oid OpenProducedTable(const char* rule, const char* name, const Query* statement);

// Returns RuleBody::targets for the statement. A bare literal is given its column's type, as in INSERT.
// StatementOf() checks later that the other types fit and that no column is left out. `columns` are as the
// table's other rules have them. Only a rule that `replaces` one of this table may fill more columns, so that
// the rules can be changed one by one.
List* MatchColumns(const char* rule, Query* statement, Oid table, const EventColumns& columns, bool replaces);

void CheckAttributeType(const char* rule, const char* column, Oid type);

}  // namespace acer
