// What EXPLAIN, and so acer.explain, says of a clause.
#pragma once

#include "query/exec/clause_run.h"

extern "C" {
#include "commands/explain.h"
}

namespace acer {

struct ExplainTarget {
    PlanState* node;
    List* ancestors;
    ExplainState* state;
};

// Unless the user may read all of the source's tables, whatever depends on rows that a view or a policy hides
// is left out.
void ExplainClause(const ExplainTarget& target, const PlannedClause& planned, const Analysis& analysis,
                   const SourcePlans& plans, const RunStatistics& statistics, int workers);

// Says where a pattern over foreign tables is matched, and what each server is sent. May raise a server
// error.
void ExplainShards(PlanState* node, const char* where, ExplainState* explain);

}  // namespace acer
