#include "query/citus/citus_planner.h"

#include <utility>

#include "lowered/markers.h"
#include "pg/runtime/guard.h"
#include "pg/trees/deep_walk.h"
#include "pg/trees/query_tree.h"
#include "query/analysis/settings.h"
#include "query/citus/citus_tables.h"
#include "query/citus/fences.h"
#include "query/citus/group_keys.h"
#include "query/citus/match_order.h"
#include "query/citus/sent_form.h"
#include "query/shard/source_filter.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "optimizer/planner.h"
#include "utils/guc.h"
}

// Nothing here has a destructor or throws, so it needs no error boundary.
namespace acer::citus {
namespace {

constexpr const char* kRouterSetting = "citus.enable_router_execution";

planner_hook_type previous_planner_hook = nullptr;
bool has_planned = false;
bool has_stopped_router = false;

void SetRouter(const char* value) {
    set_config_option(kRouterSetting, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL, true, 0, false);
}

// Citus first tries to route a whole statement to one shard, where a pattern would run under the worker's
// settings. This prevents that until Citus next calls the planner, as it does for each fenced subquery.
void StopRouter() {
    if (strcmp(GetConfigOption(kRouterSetting, false, false), "on") == 0) {
        SetRouter("off");
        has_stopped_router = true;
    }
}

void ResumeRouter() {
    if (std::exchange(has_stopped_router, false)) {
        SetRouter("on");
    }
}

bool NeedsCoordinator(const Query* pattern) {
    return DependsOnSession(list_make2(SentOutputsOf(pattern), pattern->havingQual));
}

bool IsCorrelated(const void* query) {
    return ContainsDeep(query, [](const Node* node, int level) {
        return IsA(node, Var) && static_cast<int>(As<Var>(node)->varlevelsup) >= level;
    });
}

// Whether matches must be collected before the rest of the statement runs. In a statement that writes, Citus
// would evaluate the markers whose arguments are constants. It cannot see that a correlated subquery is
// colocated with matches. And only an OFFSET keeps a condition such as random() < 0.1 out of HAVING.
bool MustCollectMatches(const Query* statement) {
    return statement->commandType != CMD_SELECT || statement->hasModifyingCTE ||
           contain_volatile_functions(As(statement)) || ContainsDeep(statement, [](const Node* node, int) {
               return IsA(node, SubLink) && IsCorrelated(As<SubLink>(node)->subselect);
           });
}

bool IsPattern(const Node* node, int) {
    return IsA(node, Query) && MarkerOf(As<Query>(node)->havingQual) == Marker::kRecognize;
}

// A pattern that reads a WITH query may read a table through it.
bool MayReadCitusTable(const Query* pattern) {
    return ReadsCitusTable(pattern) || ContainsDeep(pattern, [](const Node* node, int) {
               return IsA(node, RangeTblEntry) && As<RangeTblEntry>(node)->rtekind == RTE_CTE;
           });
}

// Replaces the query by SELECT * FROM (query).
void WrapInPlace(Query* query) {
    Query* inner = pg::Copy(query);
    Query* outer = Wrap(inner);
    for (TargetEntry* output : Each<TargetEntry>(outer->targetList)) {
        // The text of a subquery names its columns by its own outputs.
        std::swap(output->resname, OutputAt(inner, output->resno)->resname);
    }
    outer->queryId = query->queryId;
    *query = *outer;
}

void MatchOnCoordinator(Query* pattern) {
    List* filter = NIL;
    if (query_settings.enable_pushdown) {
        auto* simplified = As<FuncExpr>(eval_const_expressions(nullptr, pattern->havingQual));
        auto* outputs = As<List>(eval_const_expressions(nullptr, As(SentOutputsOf(pattern))));
        filter = pg::Enter([&] { return SourceFilterOf(pattern, simplified, outputs, Shards::kCitus); });
    }
    if (NeedsCoordinator(pattern)) {
        StopRouter();
    }
    FenceSource(pattern, filter);
}

void Prepare(Query* statement) {
    if (IsInSentForm(statement)) {
        return MatchOnCoordinator(statement);
    }
    // Citus would split the aggregates of a statement's own grouping between the workers and the coordinator.
    if (IsPattern(As(statement), 0)) {
        WrapInPlace(statement);
    }
    List* patterns = NIL;
    WalkDeep(statement, [&](Node* node, int level) {
        if (IsPattern(node, level) && !IsInSentForm(As<Query>(node)) && MayReadCitusTable(As<Query>(node))) {
            patterns = lcons(node, patterns);  // the inner ones first, since the outer may be copied
        }
        return true;
    });
    const bool must_collect = patterns != NIL && MustCollectMatches(statement);
    for (Query* pattern : Each<Query>(patterns)) {
        const bool needs_coordinator = NeedsCoordinator(pattern);
        if (needs_coordinator) {
            StopRouter();
        }
        const bool may_send = query_settings.enable_pushdown && !needs_coordinator;
        ToSentForm(pattern, may_send ? GroupKeysOf(pattern, statement) : NIL);
        if (must_collect && !IsCorrelated(pattern)) {
            WrapInPlace(pattern);
            Fence(pattern);
        }
    }
    KeepOrderOfMatches(statement);
}

PlannedStmt* Plan(Query* statement, const char* text, int options, ParamListInfo parameters) {
    has_planned = true;
    ResumeRouter();
    if (ContainsDeep(statement, IsPattern) && ReadsCitusTable(statement)) {
        Prepare(statement);
    }
    PlannedStmt* plan = previous_planner_hook(statement, text, options, parameters);
    ResumeRouter();
    return plan;
}

}  // namespace

void InstallPlannerHook() {
    if (planner_hook != nullptr && IsLoaded()) {
        previous_planner_hook = std::exchange(planner_hook, Plan);
    }
}

// The pattern's OFFSET is a fence, so it reaches the hook after all, unless it is routed.
void CatchUpWith(const Query* pattern) {
    if (previous_planner_hook != nullptr && !has_planned && ReadsCitusTable(pattern) &&
        (MayReadTimeZone(pattern) || NeedsCoordinator(pattern))) {
        StopRouter();
    }
}

}  // namespace acer::citus
