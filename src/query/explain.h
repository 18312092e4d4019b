// What EXPLAIN, and so acer.explain, says of a clause.
#pragma once

#include "query/clause_run.h"

extern "C" {
#include "commands/explain.h"
}

namespace acer {

struct ExplainTarget {
    PlanState* node;
    List* ancestors;
    ExplainState* state;
};

void ExplainClause(const ExplainTarget& target, const Analysis& analysis, const IndexChoice& index,
                   const RunStatistics& statistics, int workers);

// Says where a pattern over foreign tables is matched, and what each server is sent. May raise a server
// error.
void ExplainShards(PlanState* node, const char* where, ExplainState* explain);

}  // namespace acer
