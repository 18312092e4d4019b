// Lists the outcomes of aggregates over a group of uncertain rows: each possible value, with its lineage.
//
// The rows are passed once. Each state of the aggregates leads to one state with the row and one without,
// and equal states merge, so a count or a sum of small numbers stays a chain of few states.
#pragma once

#include "pg/runtime/server.h"

namespace acer {

// The object behind the handle that is _outcomes()'s first argument. The second is an array of records: a
// row's lineage, and then for each aggregate its FILTER and its arguments. The third is the group's tag; see
// Sites.
struct GroupAggregates {
    List* calls;   // Aggrefs
    bool grouped;  // so that there is no outcome if there is no row
};

}  // namespace acer
