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

// `table` is the source, if that is one table. Unless the user may read all of it, whatever depends on rows
// that a view or a policy hides is left out. That can include the child plans, in which case custom_ps is
// cleared.
void ExplainClause(const ExplainTarget& target, Oid table, const Analysis& analysis, const IndexChoice& index,
                   const RunStatistics& statistics, int workers);

// Says where a pattern over foreign tables is matched, and what each server is sent. May raise a server
// error.
void ExplainShards(PlanState* node, const char* where, ExplainState* explain);

}  // namespace acer
