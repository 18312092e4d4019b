#include "query/shard/source_filter.h"

#include "expr/operators.h"
#include "pg/runtime/memory.h"
#include "pg/trees/nodes.h"
#include "query/analysis/analysis.h"
#include "query/shard/shippability.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "utils/timestamp.h"
}

namespace acer {
namespace {

// Whether the term needs a value from another plan. A foreign scan would compute that before its first row,
// though a guard might have kept the pattern from ever doing so.
bool NeedsOtherPlan(const Expr* term) {
    bool needs = false;
    pg::Walk(term, [&](Node* node) {
        needs |= IsA(node, SubPlan) || IsA(node, AlternativeSubPlan) || IsA(node, PlaceHolderVar) ||
                 (IsA(node, Param) && As<Param>(node)->paramkind != PARAM_EXTERN);
        return !needs;
    });
    return needs;
}

// The quals that keep rows from the pattern, and so may keep its terms from raising errors.
struct Guards {
    List* conditions = NIL;
    bool are_complete = true;  // every guard is in `conditions`, and can be sent
};

Guards GuardsOf(const Query* query) {
    Guards guards;
    for (const RangeTblEntry* entry : Each<RangeTblEntry>(query->rtable)) {
        guards.are_complete &= entry->securityQuals == NIL;
    }
    pg::Walk(query->jointree, [&](Node* node) {
        guards.are_complete &= !IsA(node, JoinExpr);
        if (IsA(node, FromExpr)) {
            guards.conditions = list_concat(guards.conditions, As<List>(As<FromExpr>(node)->quals));
        }
        return IsA(node, FromExpr) || IsA(node, List);
    });
    for (Expr* condition : Each<Expr>(guards.conditions)) {
        guards.are_complete = guards.are_complete && !NeedsOtherPlan(condition) &&
                              IsRemoteCondition(condition) && CannotFail(condition);
    }
    return guards;
}

// Planners reorder the terms of a WHERE, but not those inside a CASE.
Expr* InOrder(List* conditions) {
    Expr* choice =
        pg::NullUnless(make_ands_explicit(pg::Copy(conditions)), As<Expr>(makeBoolConst(true, false)));
    As<CaseExpr>(choice)->defresult = As<Expr>(makeBoolConst(false, false));
    return choice;
}

// Leaves out terms that postgres_fdw cannot send, or it would evaluate the whole OR locally. Also leaves out
// later terms that can raise an error, because the omitted term may have protected them.
List* RemoteTerms(const Analysis& analysis, VariableId variable, Guards guards) {
    List* free_terms = NIL;
    List* guarded = NIL;
    for (const Term& term : analysis.terms) {
        if (!term.single_row || term.evaluation.variable != variable) {
            continue;
        }
        Expr* condition = NeedsOtherPlan(term.expression) ? nullptr : WithoutPicks(term.expression);
        const bool may_fail = !CannotFail(term.expression);
        if (condition == nullptr || !IsRemoteCondition(condition) || (may_fail && !guards.are_complete)) {
            guards.are_complete = false;
            continue;
        }
        const bool has_guard = guards.conditions != NIL;
        guards.conditions = list_concat_copy(guards.conditions, make_ands_implicit(condition));
        if (may_fail && has_guard) {
            guarded = guards.conditions;
        } else {
            free_terms = list_concat(free_terms, make_ands_implicit(condition));
        }
    }
    return guarded != NIL ? lappend(free_terms, InOrder(guarded)) : free_terms;
}

// A gap's own bound is ignored only if the window implies it. That may cease to hold while the plan is kept:
// a day's length depends on the time zone, and a stable function on anything.
bool GapsMayComeBack(const Analysis& analysis, const FuncExpr* recognize) {
    int conditions = 0;
    bool varies = false;
    pg::Walk(recognize, [&](Node* node) {
        if (MarkerOf(node) == Marker::kDefine) {
            ++conditions;
        } else if (const auto* constant = As<Const>(node); IsA(node, Const)) {
            const ::Interval* span = constant->consttype == INTERVALOID && !constant->constisnull
                                         ? DatumGetIntervalP(constant->constvalue)
                                         : nullptr;
            varies |= span != nullptr && (span->day != 0 || span->month != 0) &&
                      pg::BaseTypeOf(analysis.order_by[0].value) == TIMESTAMPTZOID;
        } else if (MarkerOf(node) == Marker::kNone &&
                   (IsA(node, FuncExpr) || IsA(node, OpExpr) || IsA(node, CoerceViaIO) ||
                    IsA(node, SQLValueFunction))) {
            varies |= !contain_var_clause(node);
        }
        return true;
    });
    return varies && conditions > std::ssize(analysis.terms);
}

List* CandidateConditions(const Analysis& analysis, const FuncExpr* recognize, const Guards& guards) {
    // Without ORDER BY the order is that of arrival, which a condition could change through the shard's plan.
    if (!analysis.candidate_variables || analysis.candidate_variables->none() || analysis.order_by.empty() ||
        (analysis.pattern().strategy == Strategy::kContiguous && GapsMayComeBack(analysis, recognize))) {
        return NIL;
    }
    List* ways = NIL;
    for (const VariableId variable : Members(*analysis.candidate_variables)) {
        List* terms = RemoteTerms(analysis, variable, guards);
        if (terms == NIL) {
            return NIL;
        }
        ways = list_append_unique(ways, make_ands_explicit(terms));
    }
    Expr* any = list_length(ways) == 1 ? As<Expr>(linitial(ways)) : make_orclause(ways);
    return make_ands_implicit(As<Expr>(eval_const_expressions(nullptr, As(any))));
}

}  // namespace

List* SourceFilterOf(const Query* query, FuncExpr* recognize, List* outputs) {
    const pg::MemoryScope scope(CurrentMemoryContext);
    PlannedClause clause{};
    clause.recognize = recognize;
    clause.outputs = outputs;
    const Analysis analysis(clause);
    return pg::Call([&] { return CandidateConditions(analysis, recognize, GuardsOf(query)); });
}

}  // namespace acer
