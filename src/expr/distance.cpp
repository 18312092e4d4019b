#include "expr/distance.h"

#include "expr/operators.h"
#include "lowered/markers.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/timestamp.h"
}

namespace acer {
namespace {

std::optional<Distance> Rescaled(std::optional<Distance> distance, double factor, bool rounded) {
    if (!distance || !(factor > 0)) {
        return std::nullopt;
    }
    distance->unit *= factor;
    distance->error += rounded ? distance->unit : 0;
    distance->plain = false;
    return distance;
}

std::optional<Distance> ReadSubtraction(Expr* left, Expr* right) {
    if (EpochArgument(left) != nullptr && EpochArgument(right) != nullptr) {
        // Seconds since 1970 in double precision are off by a little.
        return Distance{EpochArgument(left), EpochArgument(right), USECS_PER_SEC, 1000, false, false};
    }
    const std::initializer_list<Oid> to_date = {F_DATE_TIMESTAMP, F_DATE_TIMESTAMPTZ};
    if (ArgumentOf(left, to_date) != nullptr && ArgumentOf(right, to_date) != nullptr) {
        constexpr double kDay = USECS_PER_DAY;
        return Distance{ArgumentOf(left, to_date), ArgumentOf(right, to_date), kDay, 3 * kDay, false, false};
    }
    return Distance{left, right};
}

}  // namespace

List* OperandsOf(const Expr* expression, std::string_view name) {
    return pg::BuiltinOperatorName(expression) == name ? As<OpExpr>(expression)->args : NIL;
}

Expr* ArgumentOf(const Expr* expression, std::initializer_list<Oid> functions) {
    const bool found =
        IsA(expression, FuncExpr) && std::ranges::count(functions, As<FuncExpr>(expression)->funcid) > 0;
    return found ? As<Expr>(llast(As<FuncExpr>(expression)->args)) : nullptr;
}

Expr* Uncast(const void* expression) {
    Expr* inner = pg::WithoutRelabel(expression);
    while (Expr* argument =
               ArgumentOf(inner, {F_INT4_INT2, F_INT8_INT2, F_INT8_INT4, F_NUMERIC_INT2, F_NUMERIC_INT4,
                                  F_NUMERIC_INT8, F_FLOAT8_INT2, F_FLOAT8_INT4, F_FLOAT8_FLOAT4})) {
        inner = pg::WithoutRelabel(argument);
    }
    return inner;
}

Expr* EpochArgument(const Expr* expression) {
    Expr* value = ArgumentOf(
        expression, {F_EXTRACT_TEXT_INTERVAL, F_DATE_PART_TEXT_INTERVAL, F_EXTRACT_TEXT_TIMESTAMP,
                     F_DATE_PART_TEXT_TIMESTAMP, F_EXTRACT_TEXT_TIMESTAMPTZ, F_DATE_PART_TEXT_TIMESTAMPTZ});
    const auto* field = value != nullptr ? As<Const>(linitial(As<FuncExpr>(expression)->args)) : nullptr;
    const bool is_epoch = field != nullptr && IsA(field, Const) && !field->constisnull &&
                          pg_strcasecmp(TextDatumGetCString(field->constvalue), "epoch") == 0;
    return is_epoch ? value : nullptr;
}

Const* EvaluateIfConstant(Expr* expression) {
    if (IsA(expression, Const)) {
        return As<Const>(expression);
    }
    bool constant = true;
    pg::Walk(expression, [&](Node* node) {
        return constant &= !IsA(node, Var) && !IsA(node, Param) && !IsA(node, SubLink) &&
                           !IsA(node, SubPlan) && !IsA(node, Aggref) && !IsA(node, WindowFunc) &&
                           !IsA(node, GroupingFunc) && MarkerOf(node) == Marker::kNone;
    });
    if (!constant || contain_volatile_functions(As(expression)) || expression_returns_set(As(expression))) {
        return nullptr;
    }
    return As<Const>(evaluate_expr(expression_planner(expression), pg::TypeOf(expression), -1, InvalidOid));
}

Const* ValueOf(const void* expression) {
    Const* value = EvaluateIfConstant(As<Expr>(expression));
    return value != nullptr && !value->constisnull ? value : nullptr;
}

std::optional<Distance> ReadDistance(const void* tree) {
    check_stack_depth();
    Expr* expression = Uncast(tree);
    if (List* sides = OperandsOf(expression, "-")) {
        return ReadSubtraction(Uncast(linitial(sides)), Uncast(lsecond(sides)));
    }
    if (Expr* inner = ArgumentOf(
            expression, {F_ABS_INT2, F_ABS_INT4, F_ABS_INT8, F_ABS_FLOAT4, F_ABS_FLOAT8, F_ABS_NUMERIC})) {
        std::optional<Distance> distance = ReadDistance(inner);
        if (distance) {
            distance->absolute = true;
        }
        return distance;
    }
    if (Expr* inner = EpochArgument(expression)) {
        return Rescaled(ReadDistance(inner), USECS_PER_SEC, false);
    }
    if (Expr* inner = ArgumentOf(expression, {F_FLOAT8_INT8, F_FLOAT8_NUMERIC})) {
        return Rescaled(ReadDistance(inner), 1, false);
    }
    if (Expr* inner =
            ArgumentOf(expression, {F_FLOOR_FLOAT8, F_FLOOR_NUMERIC, F_CEIL_FLOAT8, F_CEIL_NUMERIC,
                                    F_ROUND_FLOAT8, F_ROUND_NUMERIC, F_TRUNC_FLOAT8, F_TRUNC_NUMERIC,
                                    F_INT4_NUMERIC, F_INT8_NUMERIC, F_INT4_FLOAT8, F_INT8_FLOAT8})) {
        return Rescaled(ReadDistance(inner), 1, true);
    }
    const bool divides = OperandsOf(expression, "/") != NIL;
    List* sides = OperandsOf(expression, divides ? "/" : "*");
    const Const* factor =
        sides != NIL && pg::TypeOf(expression) != INTERVALOID ? ValueOf(lsecond(sides)) : nullptr;
    const std::optional<Span> number = factor != nullptr ? SpanOfDifference(INT8OID, factor) : std::nullopt;
    if (!number || !(number->most > 0)) {
        return std::nullopt;
    }
    const bool truncates = pg::TypeOf(expression) != NUMERICOID && pg::TypeOf(expression) != FLOAT8OID;
    return Rescaled(ReadDistance(linitial(sides)), divides ? number->most : 1 / number->most,
                    divides && truncates);
}

List* InequalitiesOf(const Expr* condition) {
    check_stack_depth();
    List* found = NIL;
    if (is_andclause(condition)) {
        for (const Expr* part : Each<Expr>(As<BoolExpr>(condition)->args)) {
            for (Inequality* inequality : Each<Inequality>(InequalitiesOf(part))) {
                inequality->is_whole_condition = false;
                found = lappend(found, inequality);
            }
        }
        return found;
    }
    const int orders = condition == nullptr    ? 0
                       : IsEquality(condition) ? pg::kEqual
                                               : pg::OrdersAccepted(condition);
    for (int small = 0; small < 2 && orders != 0; ++small) {
        if ((orders & (small == 0 ? pg::kGreater : pg::kLess)) == 0) {
            const List* sides = As<OpExpr>(condition)->args;
            found = lappend(
                found,
                pg::New(Inequality{As<Expr>(list_nth(sides, small)), As<Expr>(list_nth(sides, 1 - small)),
                                   (orders & pg::kEqual) == 0, orders != pg::kEqual, IsEquality(condition)}));
        }
    }
    return found;
}

List* DistanceLimitsOf(const Inequality& inequality) {
    List* found = NIL;
    const auto add = [&](Distance distance, bool is_reversed, Expr* limit, bool is_negated) {
        if (is_reversed) {
            std::swap(distance.greater, distance.lesser);
        }
        found = lappend(found, pg::New(DistanceLimit{distance, limit, is_negated}));
    };
    if (const std::optional<Distance> distance = ReadDistance(inequality.small)) {
        add(*distance, false, inequality.big, false);
        if (distance->absolute) {
            add(*distance, true, inequality.big, false);
        }
    }
    if (const std::optional<Distance> distance = ReadDistance(inequality.big);
        distance && !distance->absolute) {
        add(*distance, true, inequality.small, true);
    }
    return found;
}

std::optional<Span> DistanceLimit::SpanFor(Oid type, const Const* constant) const {
    const std::optional<Span> span = SpanOfDifference(distance.plain ? type : INT8OID, constant);
    // Other times can be NaN, which is greater than any limit.
    if (!span || (is_negated && !HasIntegerUnits(type))) {
        return std::nullopt;
    }
    return Span{(is_negated ? -span->most : span->most) * distance.unit + distance.error,
                span->exact && distance.plain};
}

}  // namespace acer
