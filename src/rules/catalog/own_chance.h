// Keeps a rule from counting an input's probability twice. A rule's probability column is the rule's own
// chance, which inference combines with the probabilities of the rows that it reads. So it must not be
// computed from those, as it is with SELECT *.
#pragma once

#include "rules/catalog/catalog.h"

namespace acer {

// The statement's last column is the rule's probability. Where that is the probability column of a declared
// relation, passed on through aliases, measures and casts, this makes it 1. It raises a server error for any
// other formula of such a column. The caller has locked the statement's views.
void KeepOwnChance(const Rule& rule, Query* statement);

}  // namespace acer
