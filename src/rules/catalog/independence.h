// Checks the assumptions of inference: that different events are independent, and that the rows of an
// undeclared relation are certain. Both would be false of a row that can be read through two relations, one
// of them uncertain, so these checks refuse that.
#pragma once

#include "rules/catalog/catalog.h"

namespace acer {

// For each relation that a rule or a condition reads. May raise a server error.
void CheckIndependent(const RuleSet& rules, Oid relation, bool with_children);

// For a relation that has just been declared, or given its first rule. Throws server errors.
void CheckNewlyUncertain(const RuleSet& rules, Oid relation);

// A rule's draws are keyed by its name, so two of one name would not be independent. Throws.
void CheckNamedApart(const std::vector<const Rule*>& rules);

}  // namespace acer
