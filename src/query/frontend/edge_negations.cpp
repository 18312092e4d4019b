#include "query/frontend/edge_negations.h"

#include "base/error.h"
#include "pattern/language/shape.h"
#include "pg/trees/nodes.h"
#include "query/analysis/time_limits.h"

namespace acer {
namespace {

List* TermsOf(const std::string& name, const List* parts) {
    List* terms = NIL;
    for (const FuncExpr* part : Each<FuncExpr>(parts)) {
        if (MarkerOf(part) == Marker::kDefine && name == ReadText(linitial(part->args))) {
            terms = lappend(terms, lsecond(part->args));
        }
    }
    return terms;
}

bool HasLimit(const EvaluationContext& context, const List* terms, const Expr* time, bool is_upper) {
    for (const Expr* term : Each<Expr>(terms)) {
        for (const TimeLimit* limit : Each<TimeLimit>(TimeLimitsOf(term, context, context.variable, time))) {
            if (limit->is_upper == is_upper) {
                return true;
            }
        }
    }
    return false;
}

[[noreturn]] void ThrowEndlessGap(const Clause& clause, VariableId variable, int location, bool is_last,
                                  bool needs_upper) {
    const std::string& label = clause.pattern.variables[variable].label;
    const std::string bound =
        label + (needs_upper ? ".ts <= A.ts + " : ".ts >= A.ts - ") + "INTERVAL '10 minutes'";
    throw Error(sqlstate::kSyntaxError, "NOT " + label + " can come " + (is_last ? "last" : "first") +
                                            " in a match, so it requires WITHIN or a bound on its time")
        .At(location)
        .Hint(clause.order_by.empty()
                  ? "Add ORDER BY with the time column, and a window such as WITHIN INTERVAL '10 minutes'."
                  : "Add a window, such as WITHIN INTERVAL '10 minutes', or bound the first ORDER BY key in "
                    "its "
                    "condition, as in " +
                        bound + ".");
}

}  // namespace

void CheckEdgeNegations(const Clause& clause, const List* parts, const Expr* time) {
    const Pattern& pattern = clause.pattern;
    if (std::ranges::none_of(pattern.variables, &Variable::negated)) {
        return;
    }
    const auto [leading, trailing] = [&] {
        const Shape shape = ShapeOf(pattern.root, pattern.variable_count());
        return std::pair(shape.leading_nots, shape.trailing_nots);
    }();
    for (const bool is_last : {false, true}) {
        const bool needs_upper = is_last != (time != nullptr && clause.order_by[0].descending);
        for (const VariableId variable : Members(is_last ? trailing : leading)) {
            List* terms = TermsOf(pattern.variables[variable].name, parts);
            if (time == nullptr || !HasLimit({&pattern, variable}, terms, time, needs_upper)) {
                ThrowEndlessGap(clause, variable, exprLocation(As(terms)), is_last, needs_upper);
            }
        }
    }
}

}  // namespace acer
