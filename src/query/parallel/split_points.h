// Chooses where to cut a table's rows into slices of similar size, from a sample of the table. The planner's
// statistics would not do: they may be missing, and are always stale for a time that keeps growing.
#pragma once

#include <vector>

#include "query/source/slice.h"

namespace acer {

// Cuts what `first` has left into a slice for each process, or leaves it whole if it is too short. If slices
// `are_cheap`, as where an index reads only their own times, there are more, and ever smaller ones, so that
// the processes finish together. `key` is a column of the query's range table. The bounds are in
// CurrentMemoryContext.
std::vector<Slice::Bounds> SplitRest(const Slice& first, const Var* key, EState* estate, int processes,
                                     bool are_cheap);

}  // namespace acer
