// Citus runs a subquery that has an OFFSET by itself, collects its rows on the coordinator, and gives them to
// whichever nodes run the rest. Such a "fence" is how acer tells Citus which rows to fetch. Everything here
// may raise a server error.
#pragma once

#include "pg/runtime/server.h"

namespace acer::citus {

void Fence(Query* query);
// Fences the subqueries in a pattern's expressions, so that any node can run the pattern.
void FenceSubqueries(Query* pattern);
// Puts the pattern's source behind a fence, with just the columns that it reads and the rows that meet
// `filter`.
void FenceSource(Query* pattern, List* filter);

}  // namespace acer::citus
