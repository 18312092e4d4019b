#include "query/analysis/live_tables.h"

#include "pg/internals/compat.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
}

namespace acer {

bool IsLive(RelOptInfo* table) {
    return table != nullptr && table->cheapest_total_path != nullptr && !IS_DUMMY_REL(table);
}

List* LiveChildren(const PlannerInfo* root, const RelOptInfo* parent) {
    List* children = NIL;
    for (const AppendRelInfo* link : Each<AppendRelInfo>(root->append_rel_list)) {
        RelOptInfo* child = root->simple_rel_array[link->child_relid];
        if (link->parent_relid == parent->relid && IsLive(child)) {
            children = lappend(children, child);
        }
    }
    return children;
}

List* LiveTables(const PlannerInfo* root, RelOptInfo* source) {
    check_stack_depth();
    if (!planner_rt_fetch(source->relid, root)->inh) {
        return list_make1(source);
    }
    List* tables = NIL;
    for (RelOptInfo* child : Each<RelOptInfo>(LiveChildren(root, source))) {
        tables = list_concat(tables, LiveTables(root, child));
    }
    return tables;
}

List* OnTable(PlannerInfo* root, const RelOptInfo* table, List* expressions) {
    return IS_OTHER_REL(table) ? pg::TranslateToChild(root, table, expressions) : expressions;
}

List* QualsOf(const RelOptInfo* source) {
    return list_concat(extract_actual_clauses(source->baserestrictinfo, true),
                       extract_actual_clauses(source->baserestrictinfo, false));
}

}  // namespace acer
