#include "query/source_filter.h"

#include "pg/memory.h"
#include "pg/nodes.h"
#include "query/analysis.h"
#include "query/shipment.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "utils/timestamp.h"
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

// One that cannot be sent would keep the whole condition here. It may be the guard of those after it.
List* RemoteTerms(const Analysis& analysis, VariableId variable) {
    List* sent = NIL;
    bool lacks_guard = false;
    for (const Term& term : analysis.terms) {
        if (!term.masked || term.viewpoint.variable != variable) {
            continue;
        }
        Expr* condition = NeedsPlanning(term.expression) ? nullptr : WithoutPicks(term.expression);
        if (condition == nullptr || !IsRemoteCondition(condition) ||
            (lacks_guard && !CannotFail(term.expression))) {
            lacks_guard = true;
        } else {
            sent = list_concat(sent, make_ands_implicit(condition));
        }
    }
    return sent;
}

// A gap's own bound is ignored only if the window implies it. That may cease to hold while the plan is kept:
// a day's length depends on the time zone, and a stable function on anything.
bool GapsMayComeBack(const Analysis& analysis, const FuncExpr* recognize) {
    int conditions = 0;
    bool varies = false;
    pg::Walk(recognize, [&](Node* node) {
        if (MarkerOf(node) == Marker::kDefine) {
            ++conditions;
        } else if (const auto* constant = pg::As<Const>(node); IsA(node, Const)) {
            const ::Interval* span = constant->consttype == INTERVALOID && !constant->constisnull
                                         ? DatumGetIntervalP(constant->constvalue)
                                         : nullptr;
            varies |= span != nullptr && (span->day != 0 || span->month != 0) &&
                      getBaseType(pg::TypeOf(analysis.order_by[0].value)) == TIMESTAMPTZOID;
        } else if (MarkerOf(node) == Marker::kNone &&
                   (IsA(node, FuncExpr) || IsA(node, OpExpr) || IsA(node, CoerceViaIO) ||
                    IsA(node, SQLValueFunction))) {
            varies |= !contain_var_clause(node);
        }
        return true;
    });
    return varies && conditions > std::ssize(analysis.terms);
}

}  // namespace

Expr* SourceFilterOf(FuncExpr* recognize, List* outputs) {
    PlannedClause clause{};
    clause.recognize = recognize;
    clause.outputs = outputs;
    const pg::MemoryScope scope(CurrentMemoryContext);
    const Analysis analysis(clause);
    // Without ORDER BY the order is that of arrival, which a condition could change through the shard's plan.
    if (!analysis.sufficient || analysis.sufficient->none() || analysis.order_by.empty() ||
        (analysis.pattern().strategy == Strategy::kContiguous &&
         pg::Call([&] { return GapsMayComeBack(analysis, recognize); }))) {
        return nullptr;
    }
    return pg::Call([&]() -> Expr* {
        List* ways = NIL;
        for (const VariableId variable : Members(*analysis.sufficient)) {
            List* terms = RemoteTerms(analysis, variable);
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
