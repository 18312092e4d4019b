#include "query/source_filter.h"

#include "pg/memory.h"
#include "pg/nodes.h"
#include "query/analysis.h"

extern "C" {
#include "optimizer/optimizer.h"
}

namespace acer {
namespace {

// The planner has yet to see these, and is already done with the source's conditions.
bool NeedsPlanning(const Expr* term) {
    bool needs = false;
    pg::Walk(term, [&](Node* node) {
        needs |= IsA(node, SubLink) || IsA(node, PlaceHolderVar) ||
                 (IsA(node, Var) && pg::As<Var>(node)->varlevelsup > 0);
        return !needs;
    });
    return needs;
}

// It stops at the first that cannot go, which may be the guard of the next.
List* LeadingTerms(const Analysis& analysis, VariableId variable) {
    List* leading = NIL;
    for (const Term& term : analysis.terms) {
        if (!term.masked || term.viewpoint.variable != variable) {
            continue;
        }
        if (NeedsPlanning(term.expression)) {
            break;
        }
        leading = list_concat(leading, make_ands_implicit(WithoutPicks(term.expression)));
    }
    return leading;
}

}  // namespace

Expr* SourceFilterOf(FuncExpr* recognize, List* outputs) {
    PlannedClause clause{};
    clause.recognize = recognize;
    clause.outputs = outputs;
    const pg::MemoryScope scope(CurrentMemoryContext);
    const Analysis analysis(clause);
    // Without ORDER BY the order is that of arrival, which a condition can change by the plan that it leads
    // to.
    // Whether a gap can be jumped may depend on the time zone, and a plan can outlive that.
    if (analysis.pattern().strategy == Strategy::kContiguous || !analysis.sufficient ||
        analysis.sufficient->none() || analysis.order_by.empty()) {
        return nullptr;
    }
    return pg::Call([&]() -> Expr* {
        List* ways = NIL;
        for (const VariableId variable : Members(*analysis.sufficient)) {
            List* terms = LeadingTerms(analysis, variable);
            if (terms == NIL) {
                return nullptr;
            }
            ways = list_append_unique(ways, make_ands_explicit(terms));
        }
        Expr* any = list_length(ways) == 1 ? pg::As<Expr>(linitial(ways)) : make_orclause(ways);
        return pg::As<Expr>(eval_const_expressions(nullptr, pg::As(any)));
    });
}

}  // namespace acer
