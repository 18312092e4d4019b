#include "query/node/keyed_matches.h"

#include "pg/internals/compat.h"
#include "pg/internals/recheck.h"
#include "pg/internals/replanning.h"
#include "pg/internals/subplans.h"
#include "pg/trees/query_tree.h"
#include "query/analysis/live_tables.h"
#include "query/analysis/settings.h"
#include "query/citus/citus_tables.h"
#include "query/plan/outer_filters.h"

extern "C" {
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/paramassign.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/datum.h"
}

// Nothing here has a destructor or throws, so it needs no error boundary.
namespace acer {
namespace {

// A pattern that costs less is not worth planning again. In units of cpu_tuple_cost.
constexpr double kLeastCostToSave = 50000;
// Each set of outer relations costs a plan.
constexpr int kMostPaths = 3;

// What a path hands to its plan. The planner may copy the path, but not this.
struct KeyedPlan {
    PlannerInfo* subroot;
    Path* path;
    List* columns;  // the Vars of the relation that it gives
    List* parameters;
};

enum PrivateField : uint8_t { kKeyedPlan, kValues };

Plan* MakeKeyedPlan(PlannerInfo* root, RelOptInfo* rel, CustomPath* path, List* targets, List* clauses,
                    List* children) {
    const KeyedPlan& keyed = *As<KeyedPlan>(list_nth(path->custom_private, kKeyedPlan));
    CustomScan* plan = makeNode(CustomScan);
    plan->scan.plan.targetlist = targets;
    plan->scan.plan.qual = extract_actual_clauses(clauses, false);
    plan->custom_scan_tlist = pg::MakeTargets(keyed.columns);
    plan->custom_exprs =
        list_make1(pg::MakeSubPlan(root, keyed.subroot, keyed.path, "Matches of one key", keyed.parameters,
                                   As<List>(list_nth(path->custom_private, kValues))));
    plan->flags = path->flags;
    plan->methods = &kKeyedMatchesMethods;
    return &plan->scan.plan;
}

const CustomPathMethods kKeyedPathMethods = {"KeyedMatches", MakeKeyedPlan, nullptr};

bool IsKeyColumn(const Query* query, const Var* column);

// Whether an output of a query that is yet to be planned may be some pattern's partition key.
bool IsKeyOutput(const Query* query, AttrNumber number) {
    check_stack_depth();
    bool is_key = false;
    if (query->setOperations != nullptr) {
        for (const RangeTblEntry* entry : Each<RangeTblEntry>(query->rtable)) {
            is_key = is_key || (entry->subquery != nullptr && number <= OutputCount(entry->subquery) &&
                                IsKeyOutput(entry->subquery, number));
        }
        return is_key;
    }
    const Expr* output = pg::WithoutRelabel(OutputAt(query, number)->expr);
    if (MarkerOf(query->havingQual) != Marker::kRecognize) {
        return IsA(output, Var) && IsKeyColumn(query, As<Var>(output));
    }
    for (const FuncExpr* part : Each<FuncExpr>(ReadParts(As<FuncExpr>(query->havingQual)))) {
        is_key |= MarkerOf(part) == Marker::kPartitionBy &&
                  KeyBehind(output, list_make1(ReadPick(linitial(part->args)).value)) != nullptr;
    }
    return is_key;
}

bool IsKeyColumn(const Query* query, const Var* column) {
    if (column->varlevelsup != 0 || column->varattno <= 0) {
        return false;
    }
    const RangeTblEntry* entry = rt_fetch(column->varno, query->rtable);
    if (const Expr* behind = pg::ExpressionBehindColumn(entry, column->varattno)) {
        return IsA(behind, Var) && IsKeyColumn(query, As<Var>(behind));
    }
    const Query* inner = entry->rtekind == RTE_SUBQUERY ? entry->subquery : nullptr;
    for (const CommonTableExpr* with :
         Each<CommonTableExpr>(entry->rtekind == RTE_CTE && entry->ctelevelsup == 0 ? query->cteList : NIL)) {
        inner = strcmp(with->ctename, entry->ctename) == 0 && !with->cterecursive ? As<Query>(with->ctequery)
                                                                                  : inner;
    }
    return inner != nullptr && inner->commandType == CMD_SELECT && IsKeyOutput(inner, column->varattno);
}

class KeyedPlanner {
public:
    KeyedPlanner(PlannerInfo* root, RelOptInfo* rel) : root_(root), rel_(rel) {}

    void Offer() const {
        List* clauses = list_copy(rel_->joininfo);
        for (const Var* column :
             Each<Var>(rel_->has_eclass_joins ? ColumnsIn(rel_->reltarget->exprs) : NIL)) {
            if (IsKey(column)) {
                clauses =
                    list_concat(clauses, generate_implied_equalities_for_column(
                                             root_, rel_, IsColumn, As(column), rel_->lateral_referencers));
            }
        }
        List* offered = NIL;
        Relids all = nullptr;
        const auto offer = [&](Relids outer) {
            ParamPathInfo* info = get_baserel_parampathinfo(root_, rel_, outer);
            if (info != nullptr && list_length(offered) < kMostPaths && !list_member_ptr(offered, info)) {
                offered = lappend(offered, info);
                AddPath(info);
            }
        };
        for (RestrictInfo* clause : Each<RestrictInfo>(clauses)) {
            if (KeySideOf(clause) >= 0 && join_clause_is_movable_to(clause, rel_)) {
                offer(bms_difference(clause->clause_relids, rel_->relids));
                all = bms_add_members(all, bms_difference(clause->clause_relids, rel_->relids));
            }
        }
        offer(all);
    }

private:
    static bool IsColumn(PlannerInfo*, RelOptInfo*, EquivalenceClass*, EquivalenceMember* member,
                         void* column) {
        return equal(pg::WithoutRelabel(member->em_expr), column);
    }

    bool IsKey(const void* operand) const {
        const auto* column = As<Var>(pg::WithoutRelabel(operand));
        return IsA(column, Var) && static_cast<Index>(column->varno) == rel_->relid &&
               IsKeyColumn(root_->parse, column);
    }

    // The operand, 0 or 1, that is a key if the clause equates one with a value from other relations;
    // otherwise -1.
    int KeySideOf(const RestrictInfo* clause) const {
        const auto* call = As<OpExpr>(clause->clause);
        if (!IsA(call, OpExpr) || list_length(call->args) != 2 ||
            !op_mergejoinable(call->opno, pg::TypeOf(linitial(call->args))) || contain_subplans(As(call)) ||
            contain_volatile_functions(As(call))) {
            return -1;
        }
        for (const int side : {0, 1}) {
            if (IsKey(list_nth(call->args, side)) &&
                !bms_overlap(pull_varnos(root_, As(list_nth(call->args, 1 - side))), rel_->relids)) {
                return side;
            }
        }
        return -1;
    }

    // The expression over the relation as one over the only entry of a new query.
    Expr* Moved(const void* expression) const {
        return pg::Rebuild(As<Expr>(expression), [](Node* node) -> Var* {
            const auto* column = As<Var>(node);
            return IsA(node, Var) ? makeVar(1, column->varattno, column->vartype, column->vartypmod,
                                            column->varcollid, 0)
                                  : nullptr;
        });
    }

    // SELECT columns FROM pattern WHERE key = $1 AND the relation's plain filters, which outer_filters.h then
    // uses.
    void AddPath(ParamPathInfo* info) const {
        KeyedPlan keyed{};
        List* values = NIL;
        Query* query = MakeSelect();
        RangeTblEntry* entry = pg::Copy(planner_rt_fetch(rel_->relid, root_));
        entry->inh = false;  // the planner sets it for a UNION ALL that it has flattened
        IncrementVarSublevelsUp(As(entry->subquery), 1, 1);
        AddToFrom(query, entry);
        for (const RestrictInfo* clause : Each<RestrictInfo>(info->ppi_clauses)) {
            if (const int side = KeySideOf(clause); side >= 0) {
                auto* test = As<OpExpr>(pg::Copy(clause->clause));
                auto* value = As(list_nth(test->args, 1 - side));
                Param* parameter =
                    generate_new_exec_param(root_, exprType(value), exprTypmod(value), exprCollation(value));
                lfirst(list_nth_cell(test->args, 1 - side)) = parameter;
                AddCondition(query, Moved(test));
                values = lappend(values, value);
                keyed.parameters = lappend(keyed.parameters, parameter);
            }
        }
        List* read = list_copy(rel_->reltarget->exprs);
        for (const RestrictInfo* clause :
             Each<RestrictInfo>(list_concat_copy(rel_->baserestrictinfo, info->ppi_clauses))) {
            read = lappend(read, clause->clause);
            if (list_member_ptr(rel_->baserestrictinfo, clause) && IsPlain(clause->clause) &&
                !contain_leaked_vars(As(clause->clause))) {
                AddCondition(query, Moved(clause->clause));
            }
        }
        for (Var* column : Each<Var>(pull_var_clause(As(read), PVC_RECURSE_PLACEHOLDERS))) {
            if (static_cast<Index>(column->varno) == rel_->relid && !list_member(keyed.columns, column)) {
                keyed.columns = lappend(keyed.columns, column);
                AddOutput(query, Moved(column));
            }
        }
        if (values == NIL) {
            return;
        }
        keyed.subroot = pg::PlanSubquery(root_, query);
        keyed.path = fetch_upper_rel(keyed.subroot, UPPERREL_FINAL, nullptr)->cheapest_total_path;

        CustomPath* path = makeNode(CustomPath);
        path->path.pathtype = T_CustomScan;
        path->path.parent = rel_;
        path->path.pathtarget = rel_->reltarget;
        path->path.param_info = info;
        path->path.rows = keyed.path->rows;
        path->path.startup_cost = keyed.path->startup_cost;
        path->path.total_cost = query_settings.forces(Input::kProbe)
                                    ? path->path.startup_cost = 0
                                    : keyed.path->total_cost + cpu_tuple_cost * keyed.path->rows;
        path->flags = CUSTOMPATH_SUPPORT_PROJECTION;
        path->custom_private = list_make2(pg::New(keyed), values);
        path->methods = &kKeyedPathMethods;
        add_path(rel_, &path->path);
    }

    // Whether the expression, which has been planned, can be planned again in another query.
    static bool IsPlain(const Expr* expression) {
        bool is_plain = !contain_subplans(As(expression)) && !contain_volatile_functions(As(expression));
        pg::Walk(expression, [&](Node* node) { return is_plain &= !IsA(node, PlaceHolderVar); });
        return is_plain;
    }

    PlannerInfo* root_;
    RelOptInfo* rel_;
};

struct KeyedState {
    CustomScanState node;
    SubPlanState* subplan;
    List* values;          // ExprStates
    ExprContext* context;  // holds them while the plan runs
    bool is_started;
};

void BeginKeyed(CustomScanState* node, EState* estate, int flags) {
    KeyedState& state = *As<KeyedState>(node);
    auto* subplan = linitial_node(SubPlan, As<CustomScan>(node->ss.ps.plan)->custom_exprs);
    state.subplan = pg::StartSubPlan(subplan, &node->ss.ps);
    state.values = ExecInitExprList(subplan->args, &node->ss.ps);
    state.context = CreateExprContext(estate);
}

void StartWithValues(KeyedState& state) {
    ResetExprContext(state.context);
    MemoryContext caller = MemoryContextSwitchTo(state.context->ecxt_per_tuple_memory);
    auto* values = palloc_array(NullableDatum, list_length(state.values));
    NullableDatum* value = values;
    for (ExprState* expression : Each<ExprState>(state.values)) {
        value->value = ExecEvalExpr(expression, state.context, &value->isnull);
        ++value;
    }
    MemoryContextSwitchTo(caller);
    pg::RestartSubPlan(state.subplan, values);
    state.is_started = true;
}

TupleTableSlot* NextMatch(ScanState* node) {
    KeyedState& state = *As<KeyedState>(node);
    if (!state.is_started) {
        StartWithValues(state);
    }
    return pg::StoreComputedRow(node, pg::NextRowOf(state.subplan->planstate), 0);
}

const CustomExecMethods kKeyedExecMethods = [] {
    CustomExecMethods methods{};
    methods.CustomName = "KeyedMatches";
    methods.BeginCustomScan = BeginKeyed;
    methods.ExecCustomScan = [](CustomScanState* node) { return pg::ScanComputedRows(&node->ss, NextMatch); };
    methods.EndCustomScan = [](CustomScanState*) {};
    methods.ReScanCustomScan = [](CustomScanState* node) {
        As<KeyedState>(node)->is_started = false;
        ExecScanReScan(&node->ss);
    };
    return methods;
}();

Node* CreateKeyedState(CustomScan* plan) {
    auto* state = As<KeyedState>(newNode(sizeof(KeyedState), T_CustomScanState));
    state->node.methods = &kKeyedExecMethods;
    return As(state);
}

}  // namespace

const CustomScanMethods kKeyedMatchesMethods = {"KeyedMatches", CreateKeyedState};

void OfferKeyedMatches(PlannerInfo* root, RelOptInfo* rel) {
    if (rel->rtekind != RTE_SUBQUERY || rel->reloptkind != RELOPT_BASEREL ||
        (rel->joininfo == NIL && !rel->has_eclass_joins) || !query_settings.enable_probes ||
        !query_settings.enable_source_filter || rel->pathlist == NIL || IS_DUMMY_REL(rel)) {
        return;
    }
    const bool may_pay = As<Path>(linitial(rel->pathlist))->total_cost > kLeastCostToSave * cpu_tuple_cost ||
                         query_settings.forces(Input::kProbe);
    // The matches must be the same however often they are found.
    Node* subquery = As(planner_rt_fetch(rel->relid, root)->subquery);
    if (may_pay && bms_is_empty(rel->lateral_relids) && !contain_vars_of_level(subquery, 1) &&
        root->rowMarks == NIL && !contain_volatile_functions(subquery) && !citus::ReadsCitusTable(subquery)) {
        KeyedPlanner(root, rel).Offer();
    }
}

}  // namespace acer
