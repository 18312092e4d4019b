#include "rules/ground/comparisons.h"

#include <string_view>

#include "expr/time_units.h"
#include "pg/trees/query_tree.h"
#include "rules/ground/compared_totals.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "utils/fmgroids.h"
}

namespace acer {
namespace {

// An average is rounded to 16 digits. With no more places than these, that cannot make it equal its bound.
constexpr int kMostPlacesInAverage = 4;

bool IsFloat(Oid type) {
    return type == FLOAT4OID || type == FLOAT8OID;
}

bool IsExactNumber(Oid type) {
    return IsInteger(type) || type == NUMERICOID;
}

Expr* Cast(const void* value, Oid type) {
    return As<Expr>(coerce_to_target_type(nullptr, As(value), pg::TypeOf(value), type, -1, COERCION_IMPLICIT,
                                          COERCE_IMPLICIT_CAST, -1));
}

Expr* AsNumeric(const void* value) {
    return Cast(value, NUMERICOID);
}

bool HasFewPlaces(Expr* number) {
    const auto* value = As<Const>(eval_const_expressions(nullptr, strip_implicit_coercions(As(number))));
    if (pg::TypeOf(value) != NUMERICOID) {
        return pg::TypeOf(value) != INT8OID || IsA(value, Const);
    }
    if (IsA(value, Const)) {
        return !value->constisnull &&
               strlen(DatumGetCString(DirectFunctionCall1(numeric_out, value->constvalue))) <=
                   2 * kMostPlacesInAverage;
    }
    // The low bits of a numeric's modifier are its scale.
    const int32 modifier = exprTypmod(As(value));
    return modifier >= VARHDRSZ && ((modifier - VARHDRSZ) & 0xffff) <= kMostPlacesInAverage;
}

std::string_view BuiltinName(const Aggref* call) {
    return call->aggfnoid < FirstGenbkiObjectId && call->aggdistinct == NIL ? get_func_name(call->aggfnoid)
                                                                            : "";
}

Total TotalOf(const Aggref* call) {
    if (BuiltinName(call) == "sum" && IsFloat(call->aggtype)) {
        return call->aggtype == FLOAT4OID ? Total::kSumOfFloat4 : Total::kSumOfFloat8;
    }
    return BuiltinName(call) == "count" ? Total::kCount
           : BuiltinName(call) == "avg" ? Total::kAverage
                                        : Total::kSum;
}

// max(x) > c holds if at least one x > c does, and max(x) < c if less than one x < c fails.
std::optional<AggregateComparison> OfExtreme(const OpExpr* comparison, int side, int orders, bool greatest) {
    auto* call = As<Aggref>(lfirst(OperandAt(comparison, side)));
    const bool above = (orders & pg::kGreater) != 0;
    if (!IsA(call, Aggref) || above == ((orders & pg::kLess) != 0) ||
        call->inputcollid != comparison->inputcollid) {
        return std::nullopt;
    }
    auto* of_row = pg::Copy(comparison);
    lfirst(OperandAt(of_row, side)) = pg::Copy(linitial_node(TargetEntry, call->args)->expr);
    const bool any = above == greatest;
    Expr* counts = any ? As<Expr>(of_row) : make_notclause(As<Expr>(of_row));
    FuncExpr* weight =
        makeFuncExpr(F_INT4_BOOL, INT4OID, list_make1(counts), InvalidOid, InvalidOid, COERCE_EXPLICIT_CAST);
    return AggregateComparison{call, AsNumeric(weight), AsNumeric(pg::MakeInteger(0)),
                               any ? pg::kGreater : pg::kEqual};
}

std::optional<AggregateComparison> OfSide(const OpExpr* comparison, int side, int orders) {
    auto* own = As(lfirst(OperandAt(comparison, side)));
    auto* other = As<Expr>(list_nth(comparison->args, 1 - side));
    auto* call = As<Aggref>(strip_implicit_coercions(own));
    if (!IsA(call, Aggref) || !IsPlainOperand(other)) {
        return std::nullopt;
    }
    const std::string_view name = BuiltinName(call);
    if (name == "max" || name == "min") {
        return OfExtreme(comparison, side, orders, name == "max");
    }
    if (name == "sum" && IsFloat(call->aggtype) && own == list_nth(comparison->args, side) &&
        IsFloat(exprType(own)) && IsFloat(pg::TypeOf(other))) {
        const Expr* added = linitial_node(TargetEntry, call->args)->expr;
        return AggregateComparison{call, Cast(pg::Copy(added), FLOAT8OID), Cast(other, FLOAT8OID), orders};
    }
    if (own != list_nth(comparison->args, side) || !IsExactNumber(exprType(own)) ||
        !IsExactNumber(pg::TypeOf(other))) {
        return std::nullopt;
    }
    Expr* argument = call->args != NIL ? pg::Copy(linitial_node(TargetEntry, call->args)->expr) : nullptr;
    if (name == "count") {
        Expr* one = AsNumeric(pg::MakeInteger(1));
        Expr* weight = argument != nullptr ? pg::NullUnless(make_notclause(IsNull(argument)), one) : one;
        return AggregateComparison{call, weight, AsNumeric(other), orders};
    }
    const bool adds = (name == "sum" || name == "avg") && IsExactNumber(pg::TypeOf(argument));
    if (adds && (name == "sum" || (HasFewPlaces(argument) && HasFewPlaces(other)))) {
        return AggregateComparison{call, AsNumeric(argument), AsNumeric(other), orders};
    }
    return std::nullopt;
}

}  // namespace

ListCell* OperandAt(const OpExpr* comparison, int side) {
    ListCell* operand = list_nth_cell(comparison->args, side);
    return IsInternalCall(lfirst(operand), "_await") ? list_head(As<FuncExpr>(lfirst(operand))->args)
                                                     : operand;
}

bool IsPlainOperand(const void* expression) {
    return !ContainsDeep(expression, [](Node* node, int) {
        return IsA(node, Aggref) || IsA(node, SubLink) || IsA(node, CaseTestExpr) || IsA(node, Param) ||
               (IsA(node, FuncExpr) && As<FuncExpr>(node)->funcretset);
    });
}

std::optional<AggregateComparison> AggregateComparison::Of(const Node* expression) {
    const int orders = pg::OrdersAccepted(expression);
    if (orders == 0) {
        return std::nullopt;
    }
    std::optional<AggregateComparison> found = OfSide(As<OpExpr>(expression), 0, orders);
    found = found ? found : OfSide(As<OpExpr>(expression), 1, pg::MirroredOrders(orders));
    if (found && found->aggregate->aggfilter != nullptr) {
        found->weight = pg::NullUnless(pg::Copy(found->aggregate->aggfilter), found->weight);
    }
    return found;
}

Expr* AggregateComparison::Call(Expr* lineages, Expr* weights, Expr* part) const {
    return CallInternal("_compared", RECORDOID,
                        lappend(list_make5(pg::MakeInteger(static_cast<int>(TotalOf(aggregate))),
                                           pg::MakeInteger(orders), bound, lineages, weights),
                                part));
}

}  // namespace acer
