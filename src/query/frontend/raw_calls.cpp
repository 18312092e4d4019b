#include "query/frontend/raw_calls.h"

#include "base/error.h"
#include "pg/trees/nodes.h"
#include "query/frontend/binding.h"

namespace acer {
namespace {

const char* DecorationOf(const FuncCall* call) {
    for (const Node* argument : Each(call->args)) {
        if (IsA(argument, NamedArgExpr)) {
            return "named arguments";
        }
    }
    return call->func_variadic           ? "VARIADIC"
           : call->agg_distinct          ? "DISTINCT"
           : call->agg_star              ? "*"
           : call->agg_within_group      ? "WITHIN GROUP"
           : call->agg_order != NIL      ? "ORDER BY"
           : call->agg_filter != nullptr ? "FILTER"
           : call->over != nullptr       ? "OVER"
                                         : nullptr;
}

// A literal or a parameter may have no type yet, and the server would report that instead of the real
// mistake.
bool IsConstant(const Node* value) {
    while (IsA(value, CollateClause)) {
        value = As<CollateClause>(value)->arg;
    }
    return IsA(value, A_Const) || IsA(value, ParamRef);
}

}  // namespace

void CheckRawCall(const RewrittenStatement& statement, const FuncCall* call) {
    const auto note = statement.calls.find(call->location);
    if (note == statement.calls.end() || !note->second.special) {
        return;
    }
    if (const char* decoration = DecorationOf(call)) {
        throw Error(sqlstate::kSyntaxError,
                    std::string(decoration) + " cannot be used with a function of MATCH_RECOGNIZE")
            .At(call->location)
            .Hint("Give it plain arguments only, as in PREV(x, 2).");
    }
    // Only a navigation has arguments by now: its kind, its value, and perhaps an offset.
    if (list_length(call->args) > 1 && IsConstant(As(lsecond(call->args)))) {
        ThrowNavigationWithoutColumn(call->location);
    }
}

}  // namespace acer
