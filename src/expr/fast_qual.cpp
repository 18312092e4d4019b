#include "expr/fast_qual.h"

#include <array>
#include <cmath>
#include <string_view>

#include "base/assertion.h"
#include "expr/time_units.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "utils/fmgroids.h"
#include "utils/timestamp.h"
}

namespace acer {
namespace {

// An integer, or an interval in microseconds. Intervals are compared as if a day had 24 hours, and a month 30
// days.
std::optional<int64_t> ValueOfBound(const Const* bound) {
    if (!IsA(bound, Const) || bound->constisnull) {
        return std::nullopt;
    }
    if (bound->consttype != INTERVALOID) {
        return IsInteger(bound->consttype) ? std::optional(ToInteger(bound->consttype, bound->constvalue))
                                           : std::nullopt;
    }
    const auto* interval = DatumGetIntervalP(bound->constvalue);
    int64_t span = 0;
    const bool overflows = __builtin_mul_overflow(int64_t{interval->month} * DAYS_PER_MONTH + interval->day,
                                                  USECS_PER_DAY, &span) ||
                           __builtin_add_overflow(span, interval->time, &span);
    return overflows ? std::nullopt : std::optional(span);
}

}  // namespace

void FastQual::Compile(const Expr* condition) {
    difference_ = AsDifference(condition);
    if (!AddCondition(condition)) {
        steps_.clear();
    }
}

std::optional<FastQual::Difference> FastQual::AsDifference(const Expr* condition) {
    const int orders = pg::OrdersAccepted(condition);
    const List* operands = orders != 0 ? As<OpExpr>(condition)->args : NIL;
    const bool subtracts = operands != NIL && pg::BuiltinOperatorName(As<Expr>(linitial(operands))) == "-";
    const std::optional<int64_t> bound = subtracts ? ValueOfBound(As<Const>(lsecond(operands))) : 0;
    operands = subtracts ? As<OpExpr>(linitial(operands))->args : operands;
    if (list_length(operands) != 2 || !bound || *bound == INT64_MIN || *bound == INT64_MAX) {
        return std::nullopt;
    }
    const auto* left = As<Var>(linitial(operands));
    const auto* right = As<Var>(lsecond(operands));
    if (!IsA(left, Var) || !IsA(right, Var) || left->vartype != right->vartype ||
        !HasIntegerUnits(left->vartype)) {
        return std::nullopt;
    }
    const int bits = subtracts ? 8 * get_typlen(left->vartype) : 64;
    const bool is_negated = orders == (pg::kLess | pg::kGreater);
    const int accepted = is_negated ? pg::kEqual : orders;
    const int64_t beside = (accepted & pg::kEqual) != 0 ? 0 : 1;
    return Difference{.left = left->varattno - 1,
                      .right = right->varattno - 1,
                      .safe_magnitude = (int64_t{1} << (bits - 2)) - 1,
                      .least = (accepted & pg::kLess) != 0 ? INT64_MIN : *bound + beside,
                      .greatest = (accepted & pg::kGreater) != 0 ? INT64_MAX : *bound - beside,
                      .is_negated = is_negated};
}

FastQual::Type FastQual::TypeOf(const void* expression) {
    switch (pg::TypeOf(expression)) {
        case INT2OID:
            return Type::kInt16;
        case INT4OID:
            return Type::kInt32;
        case INT8OID:
            return Type::kInt64;
        case TIMESTAMPOID:
        case TIMESTAMPTZOID:
            return Type::kTime;
        case FLOAT8OID:
            return FLOAT8PASSBYVAL ? Type::kDouble : Type::kOther;
        case NUMERICOID:
            return Type::kNumeric;
        default:
            return Type::kOther;
    }
}

bool FastQual::AddCondition(const Expr* condition) {
    if (is_andclause(condition)) {
        bool added = true;
        for (const Expr* part : Each<Expr>(As<BoolExpr>(condition)->args)) {
            added = added && AddCondition(part);
        }
        return added;
    }
    const int orders = pg::OrdersAccepted(condition);
    if (orders == 0) {
        return false;
    }
    const auto* left = As<Expr>(linitial(As<OpExpr>(condition)->args));
    const auto* right = As<Expr>(lsecond(As<OpExpr>(condition)->args));
    const bool comparable =
        pg::TypeOf(left) == pg::TypeOf(right) || std::max(TypeOf(left), TypeOf(right)) <= Type::kInt64;
    if (!comparable || !AddValue(left, 0) || !AddValue(right, 1)) {
        return false;
    }
    steps_.push_back({Op::kCompare, TypeOf(left), static_cast<Datum>(orders)});
    return true;
}

bool FastQual::AddValue(const Expr* value, int depth) {
    const Type type = TypeOf(value);
    if (type == Type::kOther || depth >= kMaxDepth) {
        return false;
    }
    if (IsA(value, Var)) {
        steps_.push_back({Op::kInput, type, static_cast<Datum>(As<Var>(value)->varattno - 1)});
        return true;
    }
    if (IsA(value, Const)) {
        if (As<Const>(value)->constisnull) {
            return false;
        }
        const Datum constant = As<Const>(value)->constvalue;
        steps_.push_back(
            {Op::kConstant, type, type == Type::kNumeric ? FixedPoint::PackNumeric(constant) : constant});
        return type != Type::kNumeric || steps_.back().argument != FixedPoint::kUnfit;
    }
    if (IsA(value, FuncExpr)) {
        const Oid function = As<FuncExpr>(value)->funcid;
        const bool widens =
            function == F_NUMERIC_INT2 || function == F_NUMERIC_INT4 || function == F_NUMERIC_INT8;
        const bool absolute = function == F_ABS_INT4 || function == F_ABS_INT8 || function == F_ABS_FLOAT8 ||
                              function == F_ABS_NUMERIC;
        if (!(widens || absolute) || !AddValue(As<Expr>(linitial(As<FuncExpr>(value)->args)), depth + 1)) {
            return false;
        }
        if (absolute) {
            steps_.push_back({Op::kAbsolute, type, 0});
        }
        return true;
    }
    const std::string_view name = pg::BuiltinOperatorName(value);
    if (name != "+" && name != "-" && name != "*") {
        return false;
    }
    for (const Expr* operand : Each<Expr>(As<OpExpr>(value)->args)) {
        const bool is_duration = type == Type::kTime && operand == lsecond(As<OpExpr>(value)->args);
        if (!(is_duration ? depth < kMaxDepth && AddDuration(operand) : AddValue(operand, ++depth))) {
            return false;
        }
    }
    steps_.push_back({name == "+" ? Op::kAdd : name == "-" ? Op::kSubtract : Op::kMultiply, type, 0});
    return true;
}

// Accepts only an interval without days or months, whose length depends on the calendar.
bool FastQual::AddDuration(const Expr* duration) {
    if (!IsA(duration, Const) || pg::TypeOf(duration) != INTERVALOID || As<Const>(duration)->constisnull) {
        return false;
    }
    const auto* interval = DatumGetIntervalP(As<Const>(duration)->constvalue);
    steps_.push_back({Op::kConstant, Type::kInt64, Int64GetDatum(interval->time)});
    return interval->month == 0 && interval->day == 0;
}

inline bool FastQual::Align(Value& left, Value& right) {
    return left.exact.Widen(right.exact.scale) && right.exact.Widen(left.exact.scale);
}

// Returns false where PostgreSQL might raise an error, or keep more digits.
inline bool FastQual::Calculate(const Step& step, Value& left, Value right) {
    if (step.type == Type::kDouble) {
        left.real = step.op == Op::kAbsolute   ? std::abs(left.real)
                    : step.op == Op::kAdd      ? left.real + right.real
                    : step.op == Op::kSubtract ? left.real - right.real
                                               : left.real * right.real;
        return std::isfinite(left.real) && (step.op != Op::kMultiply || left.real != 0);
    }
    if (step.op == Op::kMultiply) {
        left.exact.scale += right.exact.scale;
    } else if (!Align(left, right)) {
        return false;
    }
    int64_t& result = left.exact.digits;
    const int64_t before = result;
    const bool overflows = step.op == Op::kAbsolute ? result < 0 && __builtin_sub_overflow(0, result, &result)
                           : step.op == Op::kAdd ? __builtin_add_overflow(result, right.exact.digits, &result)
                           : step.op == Op::kSubtract
                               ? __builtin_sub_overflow(result, right.exact.digits, &result)
                               : __builtin_mul_overflow(result, right.exact.digits, &result);
    if (step.type == Type::kTime) {
        return !overflows && IS_VALID_TIMESTAMP(before) && IS_VALID_TIMESTAMP(result);
    }
    return !overflows &&
           (step.type == Type::kNumeric || Load(step.type, Int64GetDatum(result)).exact.digits == result);
}

std::optional<bool> FastQual::RunSteps(const NullableDatum* inputs) const {
    ACER_ASSERT(valid());
    std::array<Value, kMaxDepth + 1> stack;  // NOLINT(*-member-init): each is written before it is read
    size_t size = 0;
    for (const Step& step : steps_) {
        if (step.op == Op::kInput) {
            if (inputs[step.argument].isnull) {
                return false;
            }
            if (step.type == Type::kNumeric && FixedPoint::IsUnfit(inputs[step.argument].value)) {
                return std::nullopt;
            }
            stack[size++] = Load(step.type, inputs[step.argument].value);
        } else if (step.op == Op::kConstant) {
            stack[size++] = Load(step.type, step.argument);
        } else if (step.op != Op::kCompare) {
            const Value right = step.op == Op::kAbsolute ? Value{} : stack[--size];
            if (!Calculate(step, stack[size - 1], right)) {
                return std::nullopt;
            }
        } else {
            ACER_ASSERT(size == 2);
            if (step.type == Type::kNumeric && !Align(stack[0], stack[1])) {
                return std::nullopt;
            }
            const std::partial_ordering order = step.type == Type::kDouble
                                                    ? stack[0].real <=> stack[1].real
                                                    : stack[0].exact.digits <=> stack[1].exact.digits;
            if (order == std::partial_ordering::unordered) {
                return std::nullopt;
            }
            if ((step.argument & (std::is_lt(order)   ? pg::kLess
                                  : std::is_eq(order) ? pg::kEqual
                                                      : pg::kGreater)) == 0) {
                return false;
            }
            size = 0;
        }
    }
    return true;
}

}  // namespace acer
