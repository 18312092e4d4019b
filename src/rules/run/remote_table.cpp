#include "rules/run/remote_table.h"

#include "pg/internals/compat.h"
#include "pg/trees/query_tree.h"

extern "C" {
#include "optimizer/planner.h"
#include "tcop/tcopprot.h"
}

namespace acer {

// A remote table's plan is a single custom scan that reads neither a relation nor another plan.
bool IsRemoteTable(const RangeTblEntry* entry) {
    if (planner_hook == nullptr || entry->rtekind != RTE_RELATION ||
        (entry->relkind != RELKIND_RELATION && entry->relkind != RELKIND_PARTITIONED_TABLE)) {
        return false;
    }
    RangeTblEntry* table = TableEntry(entry->relid);
    table->inh = false;
    Query* query = MakeSelect();
    AddToFrom(query, table);
    pg::FinishEditing(query);
    const Plan* plan = pg_plan_query(query, "", 0, nullptr)->planTree;
    const auto* scan = As<CustomScan>(plan);
    return IsA(plan, CustomScan) && scan->custom_plans == NIL && plan->lefttree == nullptr &&
           !bms_is_member(static_cast<int>(scan->scan.scanrelid), scan->custom_relids);
}

}  // namespace acer
