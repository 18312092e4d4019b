#include "rules/ground/comparisons.h"

#include <array>
#include <string_view>

#include "expr/time_units.h"
#include "inference/circuit/threshold.h"
#include "lowered/lineage.h"
#include "lowered/markers.h"
#include "pg/runtime/guard.h"
#include "pg/trees/query_tree.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
}

namespace acer {
namespace {

// An average is rounded to 16 digits. With no more places than these, that cannot make it equal its bound.
constexpr int kMostPlacesInAverage = 4;

enum Total : uint8_t { kCount, kSum, kAverage };

bool IsExactNumber(Oid type) {
    return IsInteger(type) || type == NUMERICOID;
}

Expr* AsNumeric(const void* value) {
    return As<Expr>(coerce_to_target_type(nullptr, As(value), pg::TypeOf(value), NUMERICOID, -1,
                                          COERCION_IMPLICIT, COERCE_IMPLICIT_CAST, -1));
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
    return BuiltinName(call) == "count" ? kCount : BuiltinName(call) == "avg" ? kAverage : kSum;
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

// A numeric as its digits, and how many of them follow the point.
struct [[gnu::packed]] Decimal {
    Weight digits = 0;
    int places = 0;
    bool fits = true;

    static Decimal Of(Datum number) {
        const char* text =
            pg::Call([&] { return DatumGetCString(DirectFunctionCall1(numeric_out, number)); });
        Decimal decimal;
        bool after_point = false;
        for (const char next : std::string_view(text + (*text == '-' ? 1 : 0))) {
            if (next == '.') {
                after_point = true;
            } else {
                decimal.Shift(next - '0');
                decimal.fits &= next >= '0' && next <= '9';
                decimal.places += after_point ? 1 : 0;
            }
        }
        decimal.digits = *text == '-' ? -decimal.digits : decimal.digits;
        return decimal;
    }
    void Shift(int digit) {
        fits &= digits < kHeaviest / 20 && digits > -kHeaviest / 20;
        digits = fits ? 10 * digits + digit : 0;
    }
};

// Scales the weights and the bound to the same number of places. False if one is too long or not finite.
bool Align(Vector<Decimal>& numbers) {
    int places = 0;
    for (const Decimal& number : numbers) {
        places = number.places > places ? number.places : places;
    }
    return std::ranges::all_of(numbers, [&](Decimal& number) {
        for (; number.fits && number.places < places; ++number.places) {
            number.Shift(0);
        }
        return number.fits;
    });
}

// The lineages of "the comparison is true" and "it is null".
std::array<Literal, 2> Compare(GroundingPart& part, Total total, int orders, Datum bound,
                               std::span<const Literal> rows, const Datum* weights, const bool* nulls) {
    Circuit& circuit = part.grounding().circuit;
    Vector<Literal> counted;
    Vector<Decimal> numbers;
    for (size_t i = 0; i < rows.size(); ++i) {
        if (!nulls[i]) {
            counted.push_back(rows[i]);
            numbers.push_back(Decimal::Of(weights[i]));
        }
    }
    numbers.push_back(Decimal::Of(bound));
    if (!Align(numbers)) {
        part.GiveUp();
        return {kNever, kNever};
    }
    // An average passes its bound if the differences from that add up to more than 0.
    const Weight each = total == kAverage ? numbers.back().digits : 0;
    const Weight all = numbers.back().digits - each;
    Vector<Weighted> terms;
    for (size_t i = 0; i < counted.size(); ++i) {
        terms.push_back({counted[i], numbers[i].digits - each});
    }
    part.AddRows(std::ssize(terms));
    auto step = [&](int from, int to, Weight at) {
        return ((orders & from) != 0) != ((orders & to) != 0) ? AtLeast(part, terms, at) : kNever;
    };
    // The truth changes at up to two places.
    const Literal from_equal = step(pg::kLess, pg::kEqual, all);
    const Literal from_greater = step(pg::kEqual, pg::kGreater, all + 1);
    const Literal changed = from_equal == kNever ? from_greater : circuit.And(from_equal, Not(from_greater));
    const Literal is_null = total == kCount ? kNever : Not(circuit.Or(counted));
    return {circuit.And((orders & pg::kLess) != 0 ? Not(changed) : changed, Not(is_null)), is_null};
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
    const int mirrored = (orders & pg::kEqual) | (orders & pg::kLess) << 2 | (orders & pg::kGreater) >> 2;
    std::optional<AggregateComparison> found = OfSide(As<OpExpr>(expression), 0, orders);
    found = found ? found : OfSide(As<OpExpr>(expression), 1, mirrored);
    if (found && found->aggregate->aggfilter != nullptr) {
        found->weight = pg::NullUnless(pg::Copy(found->aggregate->aggfilter), found->weight);
    }
    return found;
}

Expr* AggregateComparison::Call(Expr* lineages, Expr* weights, Expr* part) const {
    return CallInternal("_compared", RECORDOID,
                        lappend(list_make5(pg::MakeInteger(TotalOf(aggregate)), pg::MakeInteger(orders),
                                           bound, lineages, weights),
                                part));
}

// The arrays are null for a group of no rows.
ACER_FUNCTION(acer_compared) {
    ArrayType* lineages = PG_ARGISNULL(3) ? construct_empty_array(INT4OID) : PG_GETARG_ARRAYTYPE_P(3);
    Datum* weights = nullptr;
    bool* nulls = nullptr;
    int count = 0;
    if (!PG_ARGISNULL(4)) {
        deconstruct_array(PG_GETARG_ARRAYTYPE_P(4), NUMERICOID, -1, false, TYPALIGN_INT, &weights, &nulls,
                          &count);
    }
    const auto [is_true, is_null] = pg::Enter([&] {
        const std::span<const Literal> rows = ReadLineages(lineages);
        if (std::ssize(rows) != count || PG_ARGISNULL(0) || PG_ARGISNULL(1)) {
            pg::Call(RaiseMalformed);
        }
        if (PG_ARGISNULL(2)) {
            return std::array{kNever, kAlways};
        }
        GroundingPart part(ActiveGrounding());
        const auto truths = Compare(part, static_cast<Total>(PG_GETARG_INT32(0)), PG_GETARG_INT32(1),
                                    PG_GETARG_DATUM(2), rows, weights, nulls);
        if (part.given_up()) {
            ReportGivenUp(fcinfo->args[5]);
        }
        return truths;
    });
    ReturnTruths(fcinfo, true, is_true, is_null);
    return 0;
}

}  // namespace acer
