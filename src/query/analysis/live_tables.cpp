#include "query/analysis/live_tables.h"

#include "pg/internals/compat.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "optimizer/optimizer.h"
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

List* ColumnsIn(const void* tree) {
    return pull_var_clause(As(tree), PVC_RECURSE_AGGREGATES | PVC_INCLUDE_PLACEHOLDERS);
}

bool IsPartitionedBy(const RelOptInfo* rel, const Expr* value) {
    return value != nullptr && rel->part_scheme != nullptr && rel->partexprs != nullptr &&
           list_member(rel->partexprs[0], pg::WithoutRelabel(value));
}

bool IsForeign(Oid relation, bool or_beneath) {
    // A cached plan may name a relation that has been dropped.
    const bool has_children = or_beneath && get_rel_relkind(relation) != '\0' && has_subclass(relation);
    const List* tables =
        has_children ? find_all_inheritors(relation, NoLock, nullptr) : list_make1_oid(relation);
    for (int i = 0; i < list_length(tables); ++i) {
        if (get_rel_relkind(list_nth_oid(tables, i)) == RELKIND_FOREIGN_TABLE) {
            return true;
        }
    }
    return false;
}

bool IsAcerIndex(const IndexOptInfo* index) {
    return index->relam == get_index_am_oid("acer", true);
}

List* AcerIndexesOf(const RelOptInfo* table) {
    List* indexes = NIL;
    for (IndexOptInfo* index : Each<IndexOptInfo>(table->indexlist)) {
        indexes = IsAcerIndex(index) && !index->hypothetical ? lappend(indexes, index) : indexes;
    }
    return indexes;
}

}  // namespace acer
