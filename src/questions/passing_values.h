// Reads from a query's conditions which values of a column can matter to it. Throws server errors.
#pragma once

#include "pg/trees/nodes.h"
#include "watch/changes/value_set.h"

namespace acer {

// A superset of the values that a column of a range table entry has in the query's rows. It comes from
// comparisons with constants, through AND, OR and equalities between columns. None of those lets a null pass,
// so the entry's other rows make no difference, under an outer join either.
ValueSet PassingValues(const Query* query, int entry, AttrNumber column, Oid type);

}  // namespace acer
