#include "query/analysis/planned_clause.h"

#include "pg/trees/nodes.h"

namespace acer {

namespace {

// The items of custom_private, as query/node/planner.cpp lists them.
enum PrivateField { kOutputCount, kChildren, kTable, kIndexedTables, kNoIndex, kWorkers, kNoShards };

}  // namespace

PlannedClause PlannedClause::Read(const CustomScan* plan) {
    ACER_ASSERT(list_length(plan->custom_private) == kNoShards + 1);
    auto field = [&](PrivateField which) { return As<List>(list_nth(plan->custom_private, which)); };
    return {
        .recognize = As<FuncExpr>(linitial(plan->custom_exprs)),
        .outputs = As<List>(lsecond(plan->custom_exprs)),
        .columns = plan->custom_scan_tlist,
        .column_count = list_length(plan->custom_scan_tlist) - intVal(field(kOutputCount)),
        .children = field(kChildren),
        .table = field(kTable) != NIL ? linitial_oid(field(kTable)) : InvalidOid,
        .indexed_tables = field(kIndexedTables),
        .unindexed_tables = list_length(plan->custom_plans) - 1,
        .filter = As<List>(lthird(plan->custom_exprs)),
        .no_index = field(kNoIndex) != nullptr ? strVal(field(kNoIndex)) : nullptr,
        .workers = intVal(field(kWorkers)),
        .no_shards = field(kNoShards) != nullptr ? strVal(field(kNoShards)) : nullptr,
    };
}

PlannedTable PlannedClause::Table(int number) const {
    const List* fields = As<List>(list_nth(indexed_tables, number));
    return {linitial_oid(As<List>(linitial(fields))), intVal(lsecond(fields)), As<List>(lthird(fields)),
            As<List>(lfourth(fields))};
}

}  // namespace acer
