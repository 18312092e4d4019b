#include "query/node/planner.h"

#include "expr/time_units.h"
#include "pg/internals/replanning.h"
#include "pg/trees/nodes.h"
#include "query/analysis/live_tables.h"
#include "query/citus/citus_planner.h"
#include "query/citus/citus_tables.h"
#include "query/citus/sent_form.h"
#include "query/node/keyed_matches.h"
#include "query/node/scan_node.h"
#include "query/parallel/parallel_plan.h"
#include "query/plan/candidate_filter.h"
#include "query/plan/index_input.h"
#include "query/plan/joined_index.h"
#include "query/plan/output_order.h"
#include "query/plan/places.h"
#include "query/plan/scan_costs.h"
#include "query/plan/stream_input.h"
#include "query/shard/shard_node.h"
#include "query/shard/shard_plan.h"
#include "query/source/index_feed.h"

extern "C" {
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "parser/parsetree.h"
}

// Nothing here has a destructor or throws, so it needs no error boundary.
namespace acer {
namespace {

create_upper_paths_hook_type previous_upper_hook = nullptr;
set_rel_pathlist_hook_type previous_rel_hook = nullptr;

// The path for matching on this server. The planner never copies a path of a grouping.
struct PatternPath {
    CustomPath custom;
    PlannedClause clause;  // with all but its SubPlans, and with `columns` as bare expressions
    List* output_calls;
    List* subplan_scans;  // ScanPaths
};

// Partitions enter the range table in the order of their bounds.
List* ChildTables(const PlannerInfo* root) {
    List* tables = NIL;
    for (AppendRelInfo* child : Each<AppendRelInfo>(root->append_rel_list)) {
        tables = lappend_oid(tables, planner_rt_fetch(child->child_relid, root)->relid);
    }
    return tables;
}

// The tables that the query names, at any depth.
List* NamedTables(const PlannerInfo* root) {
    check_stack_depth();
    List* tables = NIL;
    for (int index = 1; index < root->simple_rel_array_size; ++index) {
        const RelOptInfo* rel = root->simple_rel_array[index];
        const AppendRelInfo* link =
            root->append_rel_array != nullptr ? root->append_rel_array[index] : nullptr;
        if (rel != nullptr && rel->subroot != nullptr) {
            tables = list_concat(tables, NamedTables(rel->subroot));
        } else if (rel != nullptr && rel->rtekind == RTE_RELATION &&
                   (link == nullptr || !OidIsValid(link->parent_reloid))) {
            tables = lappend_oid(tables, planner_rt_fetch(index, root)->relid);
        }
    }
    return tables;
}

List* OutputCalls(const PlannerInfo* root) {
    // The server would take the outputs apart, to compute these in a later node.
    if (root->parse->hasTargetSRFs || root->parse->hasWindowFuncs) {
        RaiseMalformed();
    }
    List* calls = NIL;
    pg::Walk(root->processed_tlist, [&](Node* node) {
        if (MarkerOf(node) == Marker::kOutput) {
            calls = lappend(calls, node);
            return false;
        }
        if (IsA(node, Var) || IsA(node, PlaceHolderVar) || IsA(node, Aggref) || IsA(node, GroupingFunc)) {
            RaiseMalformed();
        }
        return true;
    });
    return calls;
}

Plan* MakePlan(PlannerInfo* root, RelOptInfo* rel, CustomPath* path, List* targets, List* clauses,
               List* children) {
    const PatternPath& pattern = *As<PatternPath>(path);
    CustomScan* plan = makeNode(CustomScan);
    plan->scan.plan.targetlist = targets;
    plan->flags = path->flags;
    plan->custom_plans = children;
    plan->methods = &kPatternScanMethods;

    // setrefs.c numbers every Var by this list, and finds each _output call in it. It also replaces any
    // expression that is in the list by a Var, so outputs are wrapped in _output to keep their parts from
    // matching.
    plan->custom_scan_tlist = pg::MakeTargets(list_concat_copy(pattern.clause.columns, pattern.output_calls));
    PlannedClause clause = pattern.clause;
    for (const ScanPath* scan : Each<ScanPath>(pattern.subplan_scans)) {
        clause.subplans = lappend(
            clause.subplans,
            pg::MakeSubPlan(root, scan->subroot, scan->path, scan->name, scan->parameters, scan->arguments));
    }
    clause.Write(plan);
    return &plan->scan.plan;
}

const CustomPathMethods kPathMethods = {"MatchRecognize", MakePlan, nullptr};

InputPlan PlanWholeScan(const PatternSource& source) {
    ScanPath* scan = PlanPlainScan(source, source.rel, PlannedScan::Role::kWhole);
    const double rows = source.estimates.RowsOf(NeededVariables(source.facts));
    const bool is_sorted =
        source.facts.keys != NIL || source.facts.time.value != nullptr || SoleTable(source.root->parse) != 0;
    const Cost reading =
        scan->cost + CostOfRejections(scan->path) + (is_sorted ? source.estimates.SortingCost(rows) : 0);
    return {.startup_cost = is_sorted ? reading : scan->path->startup_cost,
            .total_cost = reading + Estimates::MatchingCost(rows) + source.estimates.TryingCost(false),
            .scans = list_make1(scan)};
}

// Its scans begin with that of the whole source.
InputPlan ChooseInput(const PatternSource& source, double matches, const char** no_index) {
    const double wanted = WantedFraction(source);
    const double share = wanted <= 0 ? 1 : std::min(1.0, wanted < 1 ? wanted : wanted / matches);
    const InputPlan whole = PlanWholeScan(source);
    // Citus discards this plan, but would take the quals of any other way for the source's own.
    if (citus::ReadsCitusTable(source.root->parse)) {
        return whole;
    }
    InputPlan best = whole;
    const auto consider = [&](const InputPlan& plan) {
        if (IsPreferred(plan, best, share)) {
            best = plan;
            best.scans = list_concat_copy(whole.scans, plan.scans);
        }
    };
    consider(IS_JOIN_REL(source.rel) ? PlanJoinedIndexes(source, no_index)
                                     : PlanIndexes(source, share, no_index));
    const Cost trying = source.estimates.TryingCost(false);
    InputPlan streams = PlanStreams(source, share, best.CostOf(share) - share * trying);
    streams.total_cost += trying;
    consider(streams);
    if (*no_index == nullptr && !ReadsIndexes(best.input)) {
        *no_index = "another way costs less";
    }
    return best;
}

// Hands the scans and the indexed tables to the path, with their places numbered.
void AddScans(const InputPlan& input, PatternPath& path) {
    List* places = NIL;
    for (const ScanPath* scan : Each<ScanPath>(input.scans)) {
        places = list_concat(places, scan->scan.places);
    }
    for (const IndexedTable* indexed : Each<IndexedTable>(input.indexed_tables)) {
        places = lappend(places, indexed->place);
    }
    places = SortPlaces(places);

    PlannedClause& clause = path.clause;
    clause.scans = {palloc_array(PlannedScan, list_length(input.scans)),
                    static_cast<size_t>(list_length(input.scans))};
    auto planned = clause.scans.begin();
    for (ScanPath* scan : Each<ScanPath>(input.scans)) {
        *planned = scan->scan;
        planned->places = NIL;
        for (const List* place : Each<List>(scan->scan.places)) {
            planned->places = lappend_int(planned->places, RankOf(place, places));
        }
        ++planned;
        if (scan->subroot != nullptr) {
            path.subplan_scans = lappend(path.subplan_scans, scan);
        } else {
            path.custom.custom_paths = lappend(path.custom.custom_paths, scan->path);
        }
    }
    const int count = list_length(input.indexed_tables);
    clause.indexed_tables = {palloc_array(PlannedTable, count), static_cast<size_t>(count)};
    auto table = clause.indexed_tables.begin();
    for (const IndexedTable* indexed : Each<IndexedTable>(input.indexed_tables)) {
        *table = indexed->table;
        table++->place = RankOf(indexed->place, places);
    }
}

// Whether workers would pay, where the source can be split at all. `matches` are those that would be handed
// on.
bool IsWorthSlicing(const InputPlan& input, const PatternSource& source, double matches) {
    constexpr double kMostMatchesPerRow = 0.5;
    constexpr double kLeastSetupsSaved = 20;
    const PatternFacts& facts = source.facts;
    if (input.input == Input::kScan || input.input == Input::kIndex) {
        return true;
    }
    // If the matcher has no terms to test, a match costs more to hand to the leader than to find.
    const double rows =
        input.input == Input::kColumns ? input.index_rows : source.estimates.RowsOf(NeededVariables(facts));
    const bool has_few_matches = std::ranges::any_of(facts.variables, &VariableFacts::other_terms) ||
                                 matches <= kMostMatchesPerRow * rows;
    if (input.input == Input::kColumns) {
        // Only the index can tell a slice's rows quickly, and it compares nothing but integers.
        return query_settings.forces(Input::kColumns) ||
               (has_few_matches && rows * cpu_tuple_cost >= kPackedRowsPerRow * parallel_setup_cost &&
                (facts.keys == NIL || HasIntegerUnits(pg::BaseTypeOf(linitial(facts.keys)))));
    }
    // Each process reads the plans from their start, and one that is out of order to its end.
    const Cost shared = input.total_cost - input.startup_cost;
    return facts.keys != NIL &&
           (parallel_setup_cost == 0 || (has_few_matches && shared > input.startup_cost &&
                                         shared > kLeastSetupsSaved * parallel_setup_cost));
}

// The path for matching on this server, with its costs but for those of its output.
CustomPath* MakeLocalPath(const PatternSource& source, List* output_calls, List* outputs, double matches,
                          const char* no_shards) {
    PlannerInfo* root = source.root;
    const char* no_index = nullptr;
    const InputPlan input = ChooseInput(source, matches, &no_index);
    const bool ignores_duplicates = IgnoresDuplicates(source);
    const bool may_split =
        SoleTable(root->parse) != 0 && IsWorthSlicing(input, source, ignores_duplicates ? 0 : matches);

    auto* path = As<PatternPath>(newNode(sizeof(PatternPath), T_CustomPath));
    path->custom.path.startup_cost = input.startup_cost;
    path->custom.path.total_cost = input.total_cost;
    path->custom.path.pathkeys = PathkeysOfMatches(source);
    path->custom.methods = &kPathMethods;
    path->output_calls = output_calls;
    path->clause = {
        .recognize = source.prepared.recognize,
        .outputs = outputs,
        .columns = list_concat_unique(list_copy(input.columns != NIL ? input.columns : source.columns),
                                      ColumnsIn(input.filter)),
        .start_limits = source.prepared.start_limits,
        .ignores_duplicates = ignores_duplicates,
        .input = input.input,
        .reads_only_candidates = source.facts.needs_only_candidates,
        .anchor = input.anchor,
        .filter = input.filter,
        .fed_columns = input.fed_columns,
        .feeds_roots = input.feeds_roots,
        .no_index = no_index,
        .tables = NamedTables(root),
        .children = ChildTables(root),
        .workers = may_split
                       ? PlanWorkers(root, source.rel, list_make2(source.prepared.recognize, output_calls),
                                     input.input == Input::kScan)
                       : 0,
        .no_shards = no_shards};
    AddScans(input, *path);
    return &path->custom;
}

Path* MakePath(PlannerInfo* root, const FuncExpr* call, RelOptInfo* rel, RelOptInfo* matches) {
    const PreparedSource prepared = PreparedSource::Read(call);
    List* output_calls = OutputCalls(root);
    List* outputs = NIL;
    for (const FuncExpr* output : Each<FuncExpr>(output_calls)) {
        outputs = lappend(outputs, linitial(output->args));
    }
    const PatternFacts& facts =
        *pg::Enter([&] { return PatternFacts::Of(root->parse, prepared.recognize, outputs); });
    const Estimates estimates(root, rel, facts, prepared.candidate_quals);
    matches->rows = estimates.Matches();

    const bool is_table = IS_SIMPLE_REL(rel) && SoleTable(root->parse, true) != 0;
    const ShardChoice shards =
        is_table ? PlanOnShards(root, rel, prepared.recognize, output_calls) : ShardChoice();
    CustomPath* path = shards.path;
    if (path == nullptr) {
        List* columns = list_concat_unique(
            NIL, ColumnsIn(list_make3(prepared.recognize, outputs, prepared.candidate_quals)));
        path = MakeLocalPath({root, rel, facts, prepared, estimates, columns}, output_calls, outputs,
                             matches->rows, shards.why_not);
    }
    path->path.pathtype = T_CustomScan;
    path->path.parent = matches;
    path->path.pathtarget = matches->reltarget;
    path->path.rows = matches->rows;
    path->path.total_cost =
        std::max(path->path.total_cost, path->path.startup_cost) + cpu_tuple_cost * matches->rows;
    path->flags = CUSTOMPATH_SUPPORT_PROJECTION;
    return &path->path;
}

FuncExpr* RecognizeCall(const PlannerInfo* root) {
    List* having = As<List>(root->parse->havingQual);
    return list_length(having) == 1 && MarkerOf(linitial(having)) == Marker::kRecognize
               ? As<FuncExpr>(linitial(having))
               : nullptr;
}

void ReplaceGrouping(PlannerInfo* root, UpperRelationKind stage, RelOptInfo* input, RelOptInfo* output,
                     void* extra) {
    if (previous_upper_hook != nullptr) {
        previous_upper_hook(root, stage, input, output, extra);
    }
    if (stage != UPPERREL_GROUP_AGG || IS_OTHER_REL(output) || RecognizeCall(root) == nullptr) {
        return;
    }
    output->pathlist = NIL;
    output->partial_pathlist = NIL;
    add_path(output, MakePath(root, RecognizeCall(root), input, output));
}

void AddJoinPaths(PlannerInfo* root, RelOptInfo* rel, Index index, RangeTblEntry* entry) {
    if (previous_rel_hook != nullptr) {
        previous_rel_hook(root, rel, index, entry);
    }
    OfferKeyedMatches(root, rel);
    ReplaceByCandidateScan(root, rel);
}

}  // namespace

bool PatternMayUseIndex(const PlannerInfo* root, const RelOptInfo* source) {
    return RecognizeCall(root) != nullptr && AcerIndexesOf(source) != NIL;
}

void InstallPlannerHook() {
    RegisterCustomScanMethods(&kPatternScanMethods);
    RegisterCustomScanMethods(&kGatherMatchesMethods);
    RegisterCustomScanMethods(&kKeyedMatchesMethods);
    RegisterCustomScanMethods(&kCandidateScanMethods);
    citus::InstallPlannerHook();
    previous_upper_hook = std::exchange(create_upper_paths_hook, ReplaceGrouping);
    previous_rel_hook = std::exchange(set_rel_pathlist_hook, AddJoinPaths);
}

}  // namespace acer

// The planner calls this before it makes any path, which also loads the library in time for the hooks.
ACER_FUNCTION(acer_recognize_support) {
    auto* request = acer::pg::As<SupportRequestSimplify>(PG_GETARG_POINTER(0));
    const bool planning = IsA(request, SupportRequestSimplify) && request->root != nullptr &&
                          request->root->parse != nullptr && request->root->parse->jointree != nullptr;
    if (!planning) {
        PG_RETURN_POINTER(nullptr);
    }
    if (acer::citus::IsLoaded() &&
        acer::MarkerOf(request->root->parse->havingQual) == acer::Marker::kRecognize) {
        acer::citus::CatchUpWith(request->root->parse);
        acer::citus::ForgetGroupKeys(request->root->parse);
    }
    PG_RETURN_POINTER(acer::PrepareSource(request->root, request->fcall));
}
