// The plan node that gathers the matches of shards, in the order that one table would give.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/extensible.h"
}

namespace acer {

extern const CustomScanMethods kGatherMatchesMethods;

// `scans` run MatchQueries(), and give the shard's number followed by `columns`. Each gives its rows in the
// order of `keys`, which are places in `columns`. May raise a server error.
CustomScan* MakeGatherMatches(const char* clause, List* scans, List* columns, List* keys);

}  // namespace acer
