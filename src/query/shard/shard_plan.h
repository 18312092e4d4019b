// Plans a pattern over postgres_fdw tables as one match on each shard, where that gives the same rows.
// Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace acer {

// Neither is set if the source has no foreign table.
struct ShardChoice {
    CustomPath* path = nullptr;  // the caller fills in all but its start-up cost and its private data
    const char* why_not = nullptr;
};

// The source is one table, with or without children. `outputs` are the calls of _output. This asks each shard
// whether it is ready, so a shard that is down causes an error. If it returns no path, it adds quals to the
// foreign scans instead, so that they do not fetch rows which no variable can take.
ShardChoice PlanOnShards(PlannerInfo* root, RelOptInfo* source, FuncExpr* recognize, List* outputs);

}  // namespace acer
