#include "query/analysis/replaced_paths.h"

#include <string_view>

#include "pg/internals/compat.h"
#include "pg/trees/nodes.h"
#include "pg/trees/query_tree.h"
#include "query/analysis/live_tables.h"

extern "C" {
#include "nodes/extensible.h"
#include "parser/parsetree.h"
#include "tcop/tcopprot.h"
}

namespace acer {
namespace {

// Looks beneath the steps that the planner puts on top of any scan, which pass on every row.
const Path* ScanBeneath(const Path* path) {
    for (;;) {
        switch (nodeTag(path)) {
            case T_ProjectionPath:
                path = As<ProjectionPath>(path)->subpath;
                break;
            case T_GatherPath:
                path = As<GatherPath>(path)->subpath;
                break;
            case T_GatherMergePath:
                path = As<GatherMergePath>(path)->subpath;
                break;
            case T_SortPath:
            case T_IncrementalSortPath:
                path = As<SortPath>(path)->subpath;
                break;
            default:
                return path;
        }
    }
}

bool ScansHeap(NodeTag plan) {
    switch (plan) {
        case T_SeqScan:
        case T_SampleScan:
        case T_IndexScan:
        case T_IndexOnlyScan:
        case T_BitmapHeapScan:
        case T_TidScan:
        case T_TidRangeScan:
            return true;
        default:
            return false;
    }
}

bool IsServersOwnScan(const Path* path) {
    return ScansHeap(path->pathtype) ||
           (path->pathtype == T_ForeignScan && OidIsValid(path->parent->serverid));
}

bool ScansOnlyHeaps(const Plan* plan) {
    check_stack_depth();
    if (IsA(plan, Result)) {
        return plan->lefttree == nullptr || ScansOnlyHeaps(plan->lefttree);
    }
    bool only = IsA(plan, Append) || ScansHeap(nodeTag(plan));
    for (const Plan* part : Each<Plan>(IsA(plan, Append) ? As<Append>(plan)->appendplans : NIL)) {
        only = only && ScansOnlyHeaps(part);
    }
    return only;
}

// TimescaleDB's own appends. They differ from the server's only in skipping, as they run, the chunks that the
// source's quals rule out.
bool AppendsChunks(const Path* path) {
    const std::string_view name = IsA(path, CustomPath) ? As<CustomPath>(path)->methods->CustomName : "";
    return name == "ChunkAppend" || name == "ConstraintAwareAppend";
}

// Adds the relations whose rows the path appends. A parent that is read in another way stands for itself.
Relids AddAppended(const PlannerInfo* root, const Path* path, Relids found) {
    check_stack_depth();
    path = ScanBeneath(path);
    const bool appends = IsA(path, AppendPath) || IsA(path, MergeAppendPath) || AppendsChunks(path);
    if (!appends || !IS_SIMPLE_REL(path->parent) || !planner_rt_fetch(path->parent->relid, root)->inh) {
        return bms_add_member(found, static_cast<int>(path->parent->relid));
    }
    for (const Path* part : Each<Path>(IsA(path, AppendPath)        ? As<AppendPath>(path)->subpaths
                                       : IsA(path, MergeAppendPath) ? As<MergeAppendPath>(path)->subpaths
                                                                    : As<CustomPath>(path)->custom_paths)) {
        found = AddAppended(root, part, found);
    }
    return found;
}

}  // namespace

bool ScanIsReplaced(const RelOptInfo* table) {
    bool replaced = false;
    for (const Path* path : Each<Path>(table->pathlist)) {
        const Path* scan = ScanBeneath(path);
        replaced |= scan->parent != table || !IsServersOwnScan(scan);
    }
    return replaced;
}

bool AppendIsReplaced(const PlannerInfo* root, RelOptInfo* source) {
    if (!planner_rt_fetch(source->relid, root)->inh) {
        return false;
    }
    Relids tables = nullptr;
    for (const RelOptInfo* table : Each<RelOptInfo>(LiveTables(root, source))) {
        tables = bms_add_member(tables, static_cast<int>(table->relid));
    }
    bool replaced = false;
    for (const Path* path : Each<Path>(source->pathlist)) {
        replaced |= !bms_equal(AddAppended(root, path, nullptr), tables);
    }
    return replaced;
}

bool ScanWouldBeReplaced(Oid table, bool with_children) {
    RangeTblEntry* entry = TableEntry(table);
    entry->inh = with_children;
    Query* query = MakeSelect();
    AddToFrom(query, entry);
    pg::FinishEditing(query);
    return !ScansOnlyHeaps(pg_plan_query(query, "", 0, nullptr)->planTree);
}

}  // namespace acer
