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

}  // namespace acer
