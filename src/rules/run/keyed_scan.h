// Executes a keyed scan; see keyed_path.h.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/extensible.h"
}

namespace acer {

extern const CustomScanMethods kKeyedScanMethods;

// The node's custom_exprs are its bounds: equalities, then at most one range. Its custom_private has a
// list of OIDs for each, with these fields. The node's quals still test every row that is found.
enum BoundField : uint8_t { kKeyColumn, kBoundStrategy, kSortFunction, kSearchFunction, kKeyCollation };

}  // namespace acer
