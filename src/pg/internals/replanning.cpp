#include "pg/internals/replanning.h"

#include "pg/trees/nodes.h"

extern "C" {
#include "optimizer/planmain.h"
#include "optimizer/planner.h"
}

namespace acer::pg {
namespace {

// Quals are pushed into subqueries, along with their Params.
void AllowParams(PlannerInfo* root, const Bitmapset* ids) {
    check_stack_depth();
    root->outer_params = bms_union(root->outer_params, ids);
    for (int index = 1; index < root->simple_rel_array_size; ++index) {
        if (const RelOptInfo* rel = root->simple_rel_array[index];
            rel != nullptr && rel->subroot != nullptr) {
            AllowParams(rel->subroot, ids);
        }
    }
}

}  // namespace

// The mark is in a field that a table's entry does not otherwise use.
bool IsExpandedByExtension(const RangeTblEntry* entry) {
    return entry->rtekind == RTE_RELATION && entry->inh && entry->ctename != nullptr;
}

PlannerInfo* MakeSiblingPlanner(const PlannerInfo* root, List* quals, List* targets, List* order) {
    PlannerInfo* sibling = makeNode(PlannerInfo);
    // UNION ALL is flattened before query_planner(), but a table's children are added by it, after all else.
    int entries = list_length(root->parse->rtable);
    for (const AppendRelInfo* link : Each<AppendRelInfo>(root->append_rel_list)) {
        if (OidIsValid(link->parent_reloid)) {
            entries = std::min(entries, static_cast<int>(link->child_relid) - 1);
        } else {
            sibling->append_rel_list = lappend(sibling->append_rel_list, Copy(link));
        }
    }
    Query* query = makeNode(Query);
    query->commandType = CMD_SELECT;
    query->rtable = Copy(list_truncate(list_copy(root->parse->rtable), entries));
    // With its old mark, a hypertable would get its chunks twice.
    for (RangeTblEntry* entry : Each<RangeTblEntry>(query->rtable)) {
        entry->ctename = IsExpandedByExtension(entry) ? nullptr : entry->ctename;
    }
    query->jointree = makeFromExpr(Copy(root->parse->jointree->fromlist), As(Copy(quals)));
    query->targetList = targets;
    query->sortClause = order;
    query->hasSubLinks = root->parse->hasSubLinks;
    query->hasRowSecurity = root->parse->hasRowSecurity;

    sibling->parse = query;
    sibling->processed_tlist = targets;
    sibling->glob = root->glob;
    sibling->query_level = root->query_level;
    sibling->parent_root = root->parent_root;
    sibling->planner_cxt = root->planner_cxt;
    sibling->qual_security_level = root->qual_security_level;
    sibling->hasJoinRTEs = root->hasJoinRTEs;
    sibling->hasLateralRTEs = root->hasLateralRTEs;
    sibling->limit_tuples = -1;
    sibling->wt_param_id = -1;
#if PG_VERSION_NUM >= 160000
    query->rteperminfos = Copy(root->parse->rteperminfos);
    sibling->join_domains = list_make1(makeNode(JoinDomain));
#endif
    return sibling;
}

PlannerInfo* PlanSubquery(PlannerInfo* root, Query* subquery) {
#if PG_VERSION_NUM >= 170000
    return subquery_planner(root->glob, subquery, root, false, 0, nullptr);
#else
    return subquery_planner(root->glob, subquery, root, false, 0);
#endif
}

SubPlan* MakeSubPlan(PlannerInfo* root, PlannerInfo* subroot, Path* path, const char* name,
                     const List* parameters, List* arguments) {
    ACER_ASSERT(list_length(parameters) == list_length(arguments));
    SubPlan* subplan = makeNode(SubPlan);
    // A sibling may use whatever Params `root` may.
    Bitmapset* known = bms_copy(root->outer_params);
    for (const SubPlan* initial : Each<SubPlan>(root->init_plans)) {
        for (int i = 0; i < list_length(initial->setParam); ++i) {
            known = bms_add_member(known, list_nth_int(initial->setParam, i));
        }
    }
    for (const Param* parameter : Each<Param>(parameters)) {
        subplan->parParam = lappend_int(subplan->parParam, parameter->paramid);
        known = bms_add_member(known, parameter->paramid);
    }
    AllowParams(subroot, known);

    PlannerGlobal* statement = root->glob;
    Plan* plan = create_plan(subroot, path);
    statement->subplans = lappend(statement->subplans, plan);
    statement->subroots = lappend(statement->subroots, subroot);
#if PG_VERSION_NUM >= 170000
    statement->subpaths = lappend(statement->subpaths, path);
#endif
    subplan->subLinkType = EXISTS_SUBLINK;
    subplan->plan_id = list_length(statement->subplans);
    subplan->plan_name = pstrdup(name);
    subplan->firstColType = VOIDOID;
    subplan->firstColTypmod = -1;
    subplan->args = Copy(arguments);
    return subplan;
}

}  // namespace acer::pg
