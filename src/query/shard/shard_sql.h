// The SQL that shards are sent. A pattern goes in its lowered form, which every version of acer reads.
// Everything here may raise a server error.
#pragma once

#include "query/shard/shippability.h"

namespace acer {

// A pattern over one table, with expressions that a ShippabilityCheck has made.
struct RemotePattern {
    Oid table;
    List* outputs;
    List* filter;
    Expr* recognize;
};

// Names and constants must read back the same under the settings that postgres_fdw gives its connections.
// This makes those settings, and returns the level for AtEOXact_GUC() to undo.
int BeginWritingForShards();

// For each list of the OIDs of foreign tables, a String that runs the pattern over them. The rows of the
// n-th start with n, and are followed by one that has -n and nulls.
List* MatchQueries(const RemotePattern& pattern, const ShippabilityCheck& shippability, List* shards);

}  // namespace acer
