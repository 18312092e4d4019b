#include "query/plan/source_variants.h"

#include "pg/internals/compat.h"
#include "pg/internals/replanning.h"
#include "pg/trees/query_tree.h"
#include "query/analysis/live_tables.h"
#include "query/analysis/replaced_paths.h"
#include "query/plan/candidate_filter.h"
#include "query/plan/outer_filters.h"
#include "query/plan/places.h"
#include "query/plan/scan_costs.h"

extern "C" {
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/paramassign.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planmain.h"
#include "optimizer/tlist.h"
#include "parser/parse_clause.h"
#include "parser/parse_oper.h"
#include "parser/parsetree.h"
}

namespace acer {
namespace {

using Role = PlannedScan::Role;

// For each table, in units of cpu_tuple_cost.
constexpr double kPlanningCost = 3000;

// Rows in order of key lie all over the heap, so even an index-only scan pins another page of the visibility
// map for most of them. In the same units.
constexpr double kScatterCost = 3;
constexpr double kPagesPerMapPage = 4.0 * BLCKSZ;

// What kinds of relation a source reads.
struct Survey {
    bool is_repeatable = true;
    bool has_index = false;
    bool has_other_index = false;  // than acer's
};

void SurveyQuery(const PlannerInfo* root, Survey& survey);

void SurveyRelation(const PlannerInfo* root, RelOptInfo* rel, Survey& survey) {
    for (const RelOptInfo* table : Each<RelOptInfo>(IS_DUMMY_REL(rel) ? NIL : LiveTables(root, rel))) {
        const RangeTblEntry* entry = planner_rt_fetch(table->relid, root);
        if (entry->rtekind == RTE_SUBQUERY) {
            const Query* query = table->subroot->parse;
            survey.is_repeatable &=
                !IsGrouped(query) && !query->hasWindowFuncs && query->distinctClause == NIL &&
                query->sortClause == NIL && query->limitCount == nullptr && query->limitOffset == nullptr &&
                query->rowMarks == NIL && query->setOperations == nullptr && !query->hasSubLinks;
            if (survey.is_repeatable) {
                SurveyQuery(table->subroot, survey);
            }
            continue;
        }
        survey.is_repeatable &= entry->rtekind == RTE_RELATION && entry->tablesample == nullptr &&
                                !OidIsValid(table->serverid) && !ScanIsReplaced(table);
        for (const IndexOptInfo* index : Each<IndexOptInfo>(table->indexlist)) {
            survey.has_index = true;
            survey.has_other_index |= !IsAcerIndex(index);
        }
    }
    survey.is_repeatable &= IS_DUMMY_REL(rel) || !AppendIsReplaced(root, rel);
}

void SurveyQuery(const PlannerInfo* root, Survey& survey) {
    check_stack_depth();
    // Two planners could choose different alternatives, and each would drop the one that the other needs.
    survey.is_repeatable &= !root->hasAlternativeSubPlans && !root->hasLateralRTEs;
    const Relids entries = pg::ScannedEntries(root->parse);
    for (int entry = bms_next_member(entries, -1); entry >= 0 && survey.is_repeatable;
         entry = bms_next_member(entries, entry)) {
        // Removing a join can change the query tree.
        RelOptInfo* rel = entry < root->simple_rel_array_size ? root->simple_rel_array[entry] : nullptr;
        survey.is_repeatable = rel != nullptr && rel->reloptkind == RELOPT_BASEREL;
        if (survey.is_repeatable) {
            SurveyRelation(root, rel, survey);
        }
    }
}

// `value <strategy> parameter` in the value's own order.
Expr* CompareWithParameter(const Expr* value, StrategyNumber strategy, const Param* parameter) {
    const Oid type = pg::TypeOf(value);
    Oid less = InvalidOid;
    Oid family = InvalidOid;
    get_sort_group_operators(type, true, false, false, &less, nullptr, nullptr, nullptr);
    const Oid operands = pg::OrderingFamilyOf(less, &family);
    const Oid collation = exprCollation(As(value));
    const auto operand = [&](const void* expression) {
        return canonicalize_ec_expression(pg::Copy(As<Expr>(expression)), operands, collation);
    };
    auto* call = As<OpExpr>(
        make_opclause(get_opfamily_member(family, operands, operands, static_cast<int16>(strategy)), BOOLOID,
                      false, operand(value), operand(parameter), InvalidOid, collation));
    set_opfuncid(call);
    return As<Expr>(call);
}

// The path with just the query's targets as its columns.
Path* Projected(PlannerInfo* root, RelOptInfo* rel, Path* path) {
    return &create_projection_path(root, rel, path, create_pathtarget(root, root->processed_tlist))->path;
}

}  // namespace

struct SourceVariants::Request {
    Role role;
    const char* name;
    uint64_t variables = UINT64_MAX;
    List* bounds = NIL;  // further quals
    int parameters = 0;  // how many of parameters_ they use
    Order order = Order::kForward;
    double loops = 1;
    double share = 1;  // of the rows, that are taken from a stream; of the history, for a probe
};

struct SourceVariants::Variant {
    PlannerInfo* root;
    RelOptInfo* rel;
    ScanPath* result;  // with all but its path, cost, order and places

    bool IsOrdered(const Path* path) const {
        return pathkeys_contained_in(root->query_pathkeys, path->pathkeys);
    }
};

SourceVariants::SourceVariants(const PatternSource& source)
    : source_(source),
      facts_(source.facts),
      tracks_scans_(IS_SIMPLE_REL(source.rel)),
      planning_cost_(kPlanningCost * cpu_tuple_cost * (source.root->simple_rel_array_size - 1)) {
    const double map_pages = source.root->total_table_pages / kPagesPerMapPage;
    scatter_cost_ =
        facts_.keys != NIL && map_pages > 1 ? kScatterCost * cpu_tuple_cost * (1 - 1 / map_pages) : 0;
}

bool SourceVariants::AreWorthTrying() const {
    const PlannerInfo* root = source_.root;
    // Without ORDER BY only one table has an order of its own.
    if (facts_.is_uncertain || facts_.variables.empty() ||
        (facts_.time.value == nullptr && SoleTable(root->parse) == 0) || !facts_.has_safe_keys) {
        return false;
    }
    Survey survey;
    SurveyQuery(root, survey);
    // Where one table has only acer indexes, those do all that probes could.
    return survey.is_repeatable &&
           (SoleTable(root->parse) != 0 ? survey.has_other_index : survey.has_index) &&
           MayReadSideBySide(root);
}

// The clause's columns, with a null for each that rows of these variables do not need.
List* SourceVariants::ColumnsFor(uint64_t variables, const List* quals) const {
    List* read = list_copy(facts_.matched_values);
    for (size_t id = 0; id < facts_.variables.size(); ++id) {
        read = (variables >> id & 1) != 0
                   ? list_concat(read, list_difference(facts_.variables[id].terms, quals))
                   : read;
    }
    if (const void* last = llast(ReadParts(source_.prepared.recognize));
        !tracks_scans_ && MarkerOf(last) == Marker::kPosition) {
        read = lappend(read, As(last));
    }
    const List* needed = ColumnsIn(read);
    List* columns = NIL;
    for (Node* column : Each(source_.columns)) {
        columns = lappend(
            columns, list_member(needed, column)
                         ? column
                         : As(makeNullConst(exprType(column), exprTypmod(column), exprCollation(column))));
    }
    return columns;
}

SourceVariants::Variant SourceVariants::Plan(const Request& request) {
    List* quals = QualsForAnyOf(facts_, request.variables);
    List* keys = list_copy(facts_.keys);
    keys = facts_.time.value != nullptr ? lappend(keys, facts_.time.value) : keys;
    List* outputs = request.role == Role::kAnchors    ? keys
                    : request.role == Role::kBackward ? list_make1(facts_.time.value)
                                                      : ColumnsFor(request.variables, quals);
    List* targets = pg::MakeTargets(outputs);
    List* order = NIL;
    for (int key = 0; key < list_length(keys) && request.order != Order::kNone; ++key) {
        auto* value = As<Expr>(list_nth(keys, key));
        TargetEntry* target = tlist_member(value, targets);
        if (target == nullptr) {
            target = makeTargetEntry(pg::Copy(value), static_cast<AttrNumber>(list_length(targets) + 1),
                                     nullptr, false);
            targets = lappend(targets, target);
        }
        const SortKey direction = key < list_length(facts_.keys) ? SortKey{} : facts_.time;
        const bool is_reversed = request.order == Order::kBackward;
        SortGroupClause* clause = pg::MakeSortClause(value, direction.descending != is_reversed,
                                                     direction.nulls_first != is_reversed);
        clause->tleSortGroupRef = assignSortGroupRef(target, targets);
        order = lappend(order, clause);
    }
    const List* own =
        list_difference(As<List>(source_.root->parse->jointree->quals), source_.prepared.candidate_quals);
    PlannerInfo* root = pg::MakeSiblingPlanner(
        source_.root, list_concat(list_concat_copy(own, quals), request.bounds), targets, order);
    root->tuple_fraction =
        request.role == Role::kOnward || request.role == Role::kBackward || request.share < 1 ? 1 : 0;
    RelOptInfo* rel = query_planner(
        root,
        [](PlannerInfo* planner, void*) {
            planner->query_pathkeys = planner->sort_pathkeys =
                make_pathkeys_for_sortclauses(planner, planner->parse->sortClause, planner->processed_tlist);
        },
        nullptr);
    return {root, rel,
            pg::New(ScanPath{.scan = {.role = request.role, .variables = request.variables, .quals = quals},
                             .cost = INFINITY,
                             .subroot = root,
                             .name = request.name,
                             .parameters = list_truncate(list_copy(parameters_), request.parameters),
                             .arguments = list_truncate(list_copy(arguments_), request.parameters)})};
}

// Returns false if the rows of the path would have no position.
bool SourceVariants::Track(const Variant& variant, const Path* path, PlannedScan& scan) const {
    scan.places = NIL;
    scan.tracks_scans = tracks_scans_;
    scan.is_ordered = variant.IsOrdered(path);
    return path->param_info == nullptr &&
           (!tracks_scans_ || ListScannedPlaces(variant.root, path, &scan.places));
}

Cost SourceVariants::CostOfStream(const Variant& variant, const Path* path) const {
    const double read = std::max(RowsReadFromIndexes(path), path->rows);
    return path->total_cost + (variant.IsOrdered(path) ? read * scatter_cost_ : 0) + CostOfRejections(path);
}

// Takes the cheapest path, counting the node's sort for one that is out of order.
ScanPath* SourceVariants::PlanRows(const Request& request) {
    const Variant variant = Plan(request);
    ScanPath* best = variant.result;
    const bool is_probe = request.role == Role::kProbe;
    const Param* bound =
        is_probe && request.parameters > list_length(facts_.keys) ? llast_node(Param, parameters_) : nullptr;
    const double kept = source_.estimates.RowsOf(request.variables);
    const Probing probing{request.loops, clamp_row_est(kept) / source_.estimates.all_rows(), bound,
                          request.share, arguments_};
    Cost least = INFINITY;
    for (Path* path : Each<Path>(variant.rel->pathlist)) {
        PlannedScan scan = best->scan;
        if (!Track(variant, path, scan)) {
            continue;
        }
        scan.is_ordered &= query_settings.enable_ordered_input;
        const double rows = is_probe ? source_.estimates.RowsNear(kept, request.share) : kept;
        const Cost reading =
            is_probe ? CostOfProbe(variant.root, path, probing) : CostOfStream(variant, path);
        const double given = is_probe ? rows : path->rows;
        const Cost cost = reading + Estimates::ReadingCost(given) +
                          source_.estimates.TestingCost(given, scan) +
                          (scan.is_ordered ? 0 : source_.estimates.SortingCost(rows));
        Cost weighed = scan.is_ordered && !is_probe
                           ? path->startup_cost + request.share * (cost - path->startup_cost)
                           : cost;
        if (query_settings.forced_input >= 0 &&
            scan.is_ordered == query_settings.forces(Input::kCandidates)) {
            weighed = (weighed + 1) * disable_cost;
        }
        if (weighed < least) {
            least = weighed;
            best->scan = scan;
            best->path = Projected(variant.root, variant.rel, path);
            best->cost = cost;
        }
    }
    return best->path != nullptr ? best : nullptr;
}

ScanPath* SourceVariants::PlanNeighbours(const Request& request, double rows) {
    const Variant variant = Plan(request);
    ScanPath* best = variant.result;
    for (Path* path : Each<Path>(variant.rel->pathlist)) {
        PlannedScan scan = best->scan;
        if (!Track(variant, path, scan) || !scan.is_ordered) {
            continue;
        }
        const Cost cost =
            CostOfFirstRows(variant.root, path, request.loops, rows) + Estimates::ReadingCost(rows);
        if (cost < best->cost) {
            best->scan = scan;
            best->path = Projected(variant.root, variant.rel, path);
            best->cost = cost;
        }
    }
    return best->path != nullptr ? best : nullptr;
}

ScanPath* SourceVariants::Stream(uint64_t variables, double share) {
    return PlanRows({.role = Role::kStream,
                     .name = psprintf("Rows of %s", NamesOf(variables)),
                     .variables = variables,
                     .share = share});
}

ScanPath* SourceVariants::Join() {
    const Variant variant = Plan({.role = Role::kStream, .name = "Rows of the join", .order = Order::kNone});
    ScanPath* join = variant.result;
    join->path = Projected(variant.root, variant.rel, variant.rel->cheapest_total_path);
    join->cost = join->path->total_cost + Estimates::ReadingCost(join->path->rows);
    return join;
}

ScanPath* SourceVariants::Anchors(const VariableFacts& anchor) {
    const Variant variant = Plan({.role = Role::kAnchors,
                                  .name = psprintf("Anchor %s", anchor.label),
                                  .variables = uint64_t{1} << (&anchor - facts_.variables.data())});
    ScanPath* best = variant.result;
    for (Path* path : Each<Path>(variant.rel->pathlist)) {
        if (path->param_info != nullptr) {
            continue;
        }
        const bool is_ordered = variant.IsOrdered(path);
        path = Projected(variant.root, variant.rel, path);
        path =
            is_ordered
                ? path
                : &create_sort_path(variant.root, variant.rel, path, variant.root->query_pathkeys, -1)->path;
        if (const Cost cost = path->total_cost + Estimates::ReadingCost(path->rows); cost < best->cost) {
            best->path = path;
            best->cost = cost;
        }
    }
    return best;
}

List* SourceVariants::KeyQuals() {
    if (parameters_ == NIL) {
        arguments_ = list_copy(facts_.keys);
        arguments_ = facts_.time.value != nullptr
                         ? list_concat(arguments_, list_make2(facts_.time.value, facts_.time.value))
                         : arguments_;
        for (const Node* value : Each(arguments_)) {
            parameters_ = lappend(parameters_, generate_new_exec_param(source_.root, pg::BaseTypeOf(value),
                                                                       -1, exprCollation(value)));
        }
    }
    List* quals = NIL;
    for (int key = 0; key < list_length(facts_.keys); ++key) {
        quals =
            lappend(quals, CompareWithParameter(As<Expr>(list_nth(facts_.keys, key)), BTEqualStrategyNumber,
                                                list_nth_node(Param, parameters_, key)));
    }
    return quals;
}

// `bound` is 0 for the least time, and 1 for the greatest.
Expr* SourceVariants::TimeQual(StrategyNumber strategy, int bound) const {
    return CompareWithParameter(facts_.time.value, strategy,
                                list_nth_node(Param, parameters_, list_length(facts_.keys) + bound));
}

ScanPath* SourceVariants::Probe(uint64_t variables, std::optional<double> share, double loops) {
    List* bounds = KeyQuals();
    if (share) {
        bounds = list_concat(bounds, list_make2(TimeQual(BTGreaterEqualStrategyNumber, 0),
                                                TimeQual(BTLessEqualStrategyNumber, 1)));
    }
    return PlanRows({.role = Role::kProbe,
                     .name = psprintf("Probe for %s", NamesOf(variables)),
                     .variables = variables,
                     .bounds = bounds,
                     .parameters = list_length(bounds),
                     .loops = loops,
                     .share = share.value_or(1)});
}

ScanPath* SourceVariants::Onward(double rows, double loops) {
    List* bounds = KeyQuals();
    bounds = lappend(bounds, TimeQual(BTGreaterEqualStrategyNumber, 0));
    return PlanNeighbours({.role = Role::kOnward,
                           .name = "Probe for later rows",
                           .bounds = bounds,
                           .parameters = list_length(bounds),
                           .loops = loops},
                          rows);
}

ScanPath* SourceVariants::Backward(double rows, double loops) {
    List* bounds = KeyQuals();
    bounds = lappend(bounds, TimeQual(BTLessStrategyNumber, 0));
    return PlanNeighbours({.role = Role::kBackward,
                           .name = "Probe for earlier rows",
                           .bounds = bounds,
                           .parameters = list_length(bounds),
                           .order = Order::kBackward,
                           .loops = loops},
                          rows);
}

ScanPath* SourceVariants::NullTimes() {
    return PlanRows({.role = Role::kNullTimes,
                     .name = "Probe for null times",
                     .variables = NeededVariables(facts_),
                     .bounds = lappend(KeyQuals(), IsNull(facts_.time.value)),
                     .parameters = list_length(facts_.keys),
                     .order = Order::kNone});
}

ScanPath* SourceVariants::NullKeys() {
    List* tests = NIL;
    for (const Expr* key : Each<Expr>(facts_.keys)) {
        tests = lappend(tests, IsNull(key));
    }
    return PlanRows({.role = Role::kNullKeys,
                     .name = "Rows of null keys",
                     .variables = NeededVariables(facts_),
                     .bounds = list_length(tests) == 1 ? tests : list_make1(make_orclause(tests))});
}

bool SourceVariants::IsNeverNull(const Expr* value) const {
    const auto* column = As<Var>(pg::WithoutRelabel(value));
    const int table = SoleTable(source_.root->parse);
    if (table == 0 || !IsA(column, Var) || column->varattno <= 0) {
        return false;
    }
    // A child by inheritance may drop its parent's constraint.
    const RangeTblEntry* entry = planner_rt_fetch(table, source_.root);
    return (!entry->inh || entry->relkind == RELKIND_PARTITIONED_TABLE) &&
           pg::IsNotNullColumn(entry->relid, column->varattno);
}

const char* SourceVariants::NamesOf(uint64_t variables) const {
    const char* names = nullptr;
    for (size_t id = 0; id < facts_.variables.size() && variables != UINT64_MAX; ++id) {
        if ((variables >> id & 1) != 0) {
            names = names == nullptr ? facts_.variables[id].label
                                     : psprintf("%s, %s", names, facts_.variables[id].label);
        }
    }
    return names != nullptr ? names : "all variables";
}

}  // namespace acer
