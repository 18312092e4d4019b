// Finds where the tables that a path reads stand in the physical order of their source, by which ties are
// broken. Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace acer {

// A list of ints that sorts as the table does: its number in each partitioned table or UNION ALL above it. It
// is the same in every plan of the source, whatever that has pruned.
List* PlaceOf(const PlannerInfo* root, const RelOptInfo* table);

// Appends the place of each of the path's scans, if pg/internals/scan_tracker.h can follow its plan.
bool ListScannedPlaces(const PlannerInfo* root, const Path* path, List** places);

// Sorts the places and drops duplicates, so that RankOf() can number them.
List* SortPlaces(List* places);
int RankOf(const List* place, const List* sorted);

}  // namespace acer
