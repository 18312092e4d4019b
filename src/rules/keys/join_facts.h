// Extends Facts across joins. The result is a List of Facts, or cases, of which each joined row fits at least
// one: a row may have a partner or nulls, and each matching row of a certain table is a case of its own.
//
// Everything here may raise a server error, and allocates in CurrentMemoryContext.
#pragma once

#include "rules/keys/facts.h"

namespace acer {

// The conditions that all rows of a part of FROM pass.
List* SureConditions(const Node* join_tree);
// The numbers of its entries that no outer join replaces by nulls.
List* SureEntries(const Node* join_tree);

struct JoinFacts {
    // From the rows of an entry to those of a part of FROM. With entry 0 the facts are of that part already.
    List* Cross(const Node* join_tree, int entry, Facts* facts) const;
    // Adds that the rows pass the conditions, and what follows for the tables in that part of FROM.
    List* Complete(const Node* join_tree, const List* conditions, List* cases) const;

    const List* tables;  // Lookups::TablesOf() the query
    Lookups* lookups;    // null where placeholders are followed
};

}  // namespace acer
