// Runs the SubPlans of replanning.h, which a node reads as it would its children. Everything here may raise a
// server error.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "executor/executor.h"
#include "executor/nodeSubplan.h"
}

namespace acer::pg {

// Lists it as the node's, so that the server explains it, and tells it of changed Params.
inline SubPlanState* StartSubPlan(SubPlan* subplan, PlanState* node) {
    SubPlanState* state = ExecInitSubPlan(subplan, node);
    node->subPlan = lappend(node->subPlan, state);
    return state;
}

// Starts the plan again with these values of its parameters, which must last until it is done with; or with
// nulls.
inline void RestartSubPlan(const SubPlanState* subplan, const NullableDatum* values) {
    PlanState* plan = subplan->planstate;
    MemoryContext caller = MemoryContextSwitchTo(plan->state->es_query_cxt);
    for (int i = 0; i < list_length(subplan->subplan->parParam); ++i) {
        const int id = list_nth_int(subplan->subplan->parParam, i);
        plan->state->es_param_exec_vals[id].value = values != nullptr ? values[i].value : 0;
        plan->state->es_param_exec_vals[id].isnull = values == nullptr || values[i].isnull;
        plan->chgParam = bms_add_member(plan->chgParam, id);
    }
    ExecReScan(plan);
    MemoryContextSwitchTo(caller);
}

// A plan node expects to allocate in memory that lasts as long as the query.
inline TupleTableSlot* NextRowOf(PlanState* plan) {
    MemoryContext caller = MemoryContextSwitchTo(plan->state->es_query_cxt);
    TupleTableSlot* row = ExecProcNode(plan);
    MemoryContextSwitchTo(caller);
    return TupIsNull(row) ? nullptr : row;
}

}  // namespace acer::pg
