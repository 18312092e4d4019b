// A rule's probability is its own chance, which inference combines with those of the rows that it needs. One
// that is made of such a row's probability, as with SELECT *, would count that row twice.
#pragma once

#include "rules/catalog/catalog.h"

namespace acer {

// The statement's last column is the rule's probability. Where that is the probability column of a declared
// relation, passed on through aliases, measures and casts, this makes it 1. It raises a
// server error for any other formula of such a column. The caller has locked the statement's views.
void KeepOwnChance(const Rule& rule, Query* statement);

}  // namespace acer
