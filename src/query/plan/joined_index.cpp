#include "query/plan/joined_index.h"

#include "pg/trees/nodes.h"
#include "query/analysis/live_tables.h"
#include "query/plan/index_input.h"
#include "query/plan/source_variants.h"
#include "query/source/index_feed.h"

extern "C" {
#include "access/sysattr.h"
#include "optimizer/optimizer.h"
#include "optimizer/paramassign.h"
#include "optimizer/pathnode.h"
}

namespace acer {
namespace {

// To make a tuple of an event's columns, in units of cpu_tuple_cost.
constexpr double kRowMakingCost = 8;

struct Attempt {
    const PatternSource& source;
    Index table;
    Param* execution;  // changes with each execution of the pattern, so that no node above keeps the rows
    InputPlan plan = {};
    const char* why_not = "the source's conditions leave no row";
};

Attempt* current_attempt = nullptr;

Plan* MakeCandidateScan(PlannerInfo* root, RelOptInfo* rel, CustomPath* path, List* targets, List* clauses,
                        List* children) {
    // The clauses are left to the index scans, as InputPlan::filter.
    CustomScan* plan = makeNode(CustomScan);
    plan->scan.plan.targetlist = targets;
    plan->custom_scan_tlist = pg::MakeTargets(As<List>(linitial(path->custom_private)));
    plan->custom_exprs = list_make1(lsecond(path->custom_private));
    plan->flags = path->flags;
    plan->methods = &kCandidateScanMethods;
    return &plan->scan.plan;
}

const CustomPathMethods kCandidatePathMethods = {"CandidateScan", MakeCandidateScan, nullptr};

List* OnlyOver(PlannerInfo* root, const RelOptInfo* table, const List* expressions) {
    List* kept = NIL;
    for (Node* expression : Each(expressions)) {
        bool is_over = bms_is_subset(pull_varnos(root, expression), table->relids);
        for (const Node* column : Each(ColumnsIn(expression))) {
            is_over &= IsA(column, Var);
        }
        kept = is_over ? lappend(kept, expression) : kept;
    }
    return kept;
}

// Whether the table's ctid is wanted, if at all, only to order the rows that tie.
bool IsOnlyOrderedByCtid(const RelOptInfo* table, const PatternFacts& facts) {
    List* read = list_copy(facts.matched_values);
    for (const VariableFacts& variable : facts.variables) {
        read = list_concat(read, variable.terms);
    }
    Bitmapset* columns = nullptr;
    pull_varattnos(As(ColumnsIn(read)), table->relid, &columns);
    // Relation 0 stands for the query's targets.
    return !bms_is_member(SelfItemPointerAttributeNumber - FirstLowInvalidHeapAttributeNumber, columns) &&
           bms_is_subset(table->attr_needed[SelfItemPointerAttributeNumber - table->min_attr],
                         bms_make_singleton(0));
}

// What the index scans will be asked: the safe terms, and the keys, that read only this table.
const PatternFacts* FactsOver(PlannerInfo* root, const RelOptInfo* table, const PatternFacts& all,
                              bool feeds_roots) {
    PatternFacts* facts = pg::New(all);
    facts->variables = {palloc_array(VariableFacts, all.variables.size()), all.variables.size()};
    std::ranges::copy(all.variables, facts->variables.begin());
    for (VariableFacts& variable : facts->variables) {
        variable.terms = variable.safe_terms = OnlyOver(root, table, variable.safe_terms);
    }
    facts->keys = OnlyOver(root, table, all.keys);
    facts->order_keys = list_make1(all.time.value);
    facts->matched_values = NIL;
    for (Var* column : Each<Var>(table->reltarget->exprs)) {
        const bool is_position = feeds_roots && IsA(column, Var) && column->varattno < 0;
        facts->matched_values = is_position ? facts->matched_values : lappend(facts->matched_values, column);
    }
    facts->searched_values = facts->matched_values;
    return facts;
}

// An outer join would make a row of nulls for one that the index left out.
bool IsOnInnerSide(const PlannerInfo* root, Index table) {
    bool is_inner = false;
    for (const SpecialJoinInfo* join : Each<SpecialJoinInfo>(root->join_info_list)) {
        is_inner |=
            bms_is_member(static_cast<int>(table), join->syn_righthand) ||
            (join->jointype == JOIN_FULL && bms_is_member(static_cast<int>(table), join->syn_lefthand));
    }
    return is_inner;
}

const char* WhyNotJoined(const PatternSource& source, const Var* time) {
    if (time == nullptr || !IsA(time, Var) ||
        source.root->simple_rel_array[time->varno]->rtekind != RTE_RELATION) {
        return "the source is a join, and ORDER BY does not begin with a column of one of its tables";
    }
    RelOptInfo* table = source.root->simple_rel_array[time->varno];
    bool has_index = false;
    for (const RelOptInfo* part :
         Each<RelOptInfo>(IS_DUMMY_REL(table) ? NIL : LiveTables(source.root, table))) {
        has_index |= AcerIndexesOf(part) != NIL;
    }
    return !has_index                                ? "the table has no valid acer index"
           : IsOnInnerSide(source.root, time->varno) ? "the table is on the nullable side of an outer join"
                                                     : source.facts.why_partitions_stay_whole;
}

}  // namespace

void ReplaceByCandidateScan(PlannerInfo* root, RelOptInfo* rel) {
    Attempt* attempt = current_attempt;
    if (attempt == nullptr || root->glob != attempt->source.root->glob ||
        root->parent_root != attempt->source.root->parent_root || rel->relid != attempt->table ||
        IS_DUMMY_REL(rel)) {
        return;
    }
    set_cheapest(rel);
    const bool feeds_roots = IsOnlyOrderedByCtid(rel, attempt->source.facts);
    const PatternFacts& facts = *FactsOver(root, rel, attempt->source.facts, feeds_roots);
    const Estimates estimates(root, rel, facts, NIL);
    const PreparedSource prepared{attempt->source.prepared.recognize, NIL, NIL};
    List* given = rel->reltarget->exprs;
    List* columns = list_concat_unique(list_copy(attempt->source.columns), given);
    const InputPlan plan =
        PlanIndexes({root, rel, facts, prepared, estimates, columns}, 1, &attempt->why_not);
    if (!plan.exists() || plan.scans != NIL ||
        list_length(OnlyOver(root, rel, given)) != list_length(given)) {
        attempt->why_not =
            plan.exists() ? "the source is a join, and the table cannot be read through acer indexes alone"
                          : attempt->why_not;
        return;
    }
    attempt->plan = plan;
    attempt->plan.columns = columns;
    attempt->plan.fed_columns = given;
    attempt->plan.feeds_roots = feeds_roots;

    CustomPath* path = makeNode(CustomPath);
    path->path.pathtype = T_CustomScan;
    path->path.parent = rel;
    path->path.pathtarget = rel->reltarget;
    path->path.rows = rel->rows = clamp_row_est(plan.index_rows);
    path->path.total_cost =
        plan.index_cost +
        (plan.input == Input::kColumns ? kRowMakingCost * cpu_tuple_cost * plan.index_rows : 0);
    path->flags = CUSTOMPATH_SUPPORT_PROJECTION;
    path->custom_private = list_make2(given, attempt->execution);
    path->methods = &kCandidatePathMethods;
    rel->pathlist = list_make1(path);
    rel->partial_pathlist = NIL;
    rel->nparts = 0;  // or its partitions might be joined one by one
}

InputPlan PlanJoinedIndexes(const PatternSource& source, const char** why_not) {
    const Var* time =
        source.facts.time.value != nullptr ? As<Var>(pg::WithoutRelabel(source.facts.time.value)) : nullptr;
    SourceVariants variants(source);
    *why_not = WhyNotJoined(source, time);
    if (*why_not == nullptr && !variants.AreWorthTrying()) {
        *why_not = "the source is a join that cannot be planned again";
    }
    if (*why_not != nullptr) {
        return {};
    }
    Attempt attempt{source, static_cast<Index>(time->varno),
                    generate_new_exec_param(source.root, BOOLOID, -1, InvalidOid)};
    Attempt* outer_attempt = std::exchange(current_attempt, &attempt);
    ScanPath* volatile join = nullptr;
    PG_TRY();
    { join = variants.Join(); }
    PG_FINALLY();
    { current_attempt = outer_attempt; }
    PG_END_TRY();
    *why_not = attempt.why_not;
    InputPlan plan = attempt.plan;
    if (plan.exists()) {
        const double rows = join->path->rows;
        join->parameters = list_make1(attempt.execution);
        join->arguments = list_make1(makeBoolConst(false, true));
        plan.scans = list_make1(join);
        plan.startup_cost = join->cost + source.estimates.SortingCost(rows);
        plan.total_cost =
            plan.startup_cost + Estimates::MatchingCost(rows) + source.estimates.TryingCost(false);
    }
    return plan;
}

}  // namespace acer
