#include "query/shard/source_filter.h"

#include "expr/operators.h"
#include "pg/runtime/memory.h"
#include "pg/trees/nodes.h"
#include "query/analysis/pattern_facts.h"

extern "C" {
#include "optimizer/optimizer.h"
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

Guards GuardsOf(const Query* query, Shards shards) {
    Guards guards;
    for (const RangeTblEntry* entry : Each<RangeTblEntry>(query->rtable)) {
        guards.are_complete &=
            entry->securityQuals == NIL && entry->subquery == nullptr && entry->rtekind != RTE_CTE;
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
                              IsRemoteCondition(condition, shards) && CannotFail(condition);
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

// Leaves out terms that cannot be sent, or postgres_fdw would evaluate the whole OR locally. Also leaves out
// later terms that can raise an error, because the omitted term may have protected them.
List* RemoteTerms(const Analysis& analysis, VariableId variable, Guards guards, Shards shards) {
    List* free_terms = NIL;
    List* guarded = NIL;
    for (const Term& term : analysis.terms) {
        if (!term.single_row || term.evaluation.variable != variable) {
            continue;
        }
        Expr* condition = NeedsOtherPlan(term.expression) ? nullptr : WithoutPicks(term.expression);
        const bool may_fail = !CannotFail(term.expression);
        if (condition == nullptr || !IsRemoteCondition(condition, shards) ||
            (may_fail && !guards.are_complete)) {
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

List* CandidateConditions(const Analysis& analysis, const Guards& guards, Shards shards) {
    // Without ORDER BY the order is that of arrival, which a condition could change through the shard's plan.
    if (!analysis.candidate_variables || analysis.candidate_variables->none() || analysis.order_by.empty()) {
        return NIL;
    }
    List* ways = NIL;
    for (const VariableId variable : Members(*analysis.candidate_variables)) {
        List* terms = RemoteTerms(analysis, variable, guards, shards);
        if (terms == NIL) {
            return NIL;
        }
        ways = list_append_unique(ways, make_ands_explicit(terms));
    }
    Expr* any = list_length(ways) == 1 ? As<Expr>(linitial(ways)) : make_orclause(ways);
    return make_ands_implicit(As<Expr>(eval_const_expressions(nullptr, As(any))));
}

}  // namespace

List* SourceFilterOf(const Query* query, FuncExpr* recognize, List* outputs, Shards shards) {
    if (PatternFacts::Of(query, recognize, outputs)->gaps_may_come_back) {
        return NIL;
    }
    const pg::MemoryScope scope(CurrentMemoryContext);
    const Analysis analysis(recognize, outputs);
    return pg::Call([&] { return CandidateConditions(analysis, GuardsOf(query, shards), shards); });
}

}  // namespace acer
