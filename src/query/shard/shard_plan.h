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
    CustomPath* path = nullptr;  // it has its start-up cost, but not its relation
    const char* why_not = nullptr;
};

// The source is one table, with or without children. `outputs` are the calls of _output. This asks each
// shard whether it is ready, so one that is down is an error. Where it gives no path, it adds to the
// foreign tables' scans the conditions that spare them rows which no variable can take.
ShardChoice PlanOnShards(PlannerInfo* root, RelOptInfo* source, FuncExpr* recognize, List* outputs);

}  // namespace acer
