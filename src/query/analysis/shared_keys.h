// Finds the columns in which all rows of a match agree because DEFINE says so, as with B.card = A.card.
// An index can filter by them as it does by PARTITION BY.
#pragma once

#include "query/analysis/analysis.h"

namespace acer {

// Expressions over the source's columns. A row that differs from a match's first row in one of them can
// neither join that match nor stand in its way. Throws server errors.
List* FindSharedKeys(const Analysis& analysis);

}  // namespace acer
