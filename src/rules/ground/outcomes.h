// The values that aggregates can take over a group of uncertain rows, each with its lineage.
//
// The rows are passed once. Each state of the aggregates leads to one state with the row and one without,
// and equal states merge, so a count or a sum of small numbers stays a chain of few states.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/primnodes.h"
}

namespace acer {

// What _outcomes() is told of one query's aggregates. Its second argument is an array of records: a row's
// lineage, and then for each aggregate its FILTER and its arguments. The third is the group's mark; see
// Sites.
struct GroupAggregates {
    List* calls;   // Aggrefs
    bool grouped;  // so that there is no outcome if there is no row
};

}  // namespace acer
