// The last digits of a sum of floats depend on the order of its rows. Compressing a chunk changes that order,
// and a watch would take the new digits for new events.
#pragma once

#include "pg/runtime/server.h"

namespace acer {

// If the query reads a hypertable, makes its aggregates of floats sort their rows. May raise a server error.
void SortFloatAggregates(Query* query);

}  // namespace acer
