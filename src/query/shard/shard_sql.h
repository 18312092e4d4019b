// Writes the SQL that is sent to shards. A pattern goes in its lowered form, which every version of acer
// reads. Everything here may raise a server error.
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

// `shards` has a list of foreign tables' OIDs for each shard. Returns for each a String of SQL that runs the
// pattern over them. The n-th query's rows start with n, and a last row of -n and nulls marks their end.
List* MatchQueries(const RemotePattern& pattern, const ShippabilityCheck& shippability, List* shards);

}  // namespace acer
