#include "query/window.h"

#include <cmath>

#include "base/error.h"
#include "pg/nodes.h"
#include "query/markers.h"

extern "C" {
#include "access/nbtree.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/float.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"
}

namespace acer {
namespace {

using pg::As;

constexpr double kDay = USECS_PER_DAY;
constexpr double kLargestExact = 0x1p53;

bool IsInteger(Oid type) {
    return type == INT2OID || type == INT4OID || type == INT8OID;
}

bool IsTimestamp(Oid type) {
    return type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

bool IsNumber(Oid type) {
    return IsInteger(type) || type == FLOAT4OID || type == FLOAT8OID || type == NUMERICOID;
}

// The type of WITHIN's width for a key, or none. Integer keys take fractions too, unlike a RANGE frame.
Oid WidthType(Oid key_type) {
    if (IsNumber(key_type)) {
        return key_type == FLOAT4OID || key_type == FLOAT8OID ? FLOAT8OID : NUMERICOID;
    }
    const bool is_time = IsTimestamp(key_type) || key_type == DATEOID || key_type == TIMEOID ||
                         key_type == TIMETZOID || key_type == INTERVALOID;
    return is_time ? INTERVALOID : InvalidOid;
}

int64_t ToInteger(Oid type, Datum value) {
    return type == INT2OID                      ? DatumGetInt16(value)
           : type == INT4OID || type == DATEOID ? DatumGetInt32(value)
                                                : DatumGetInt64(value);
}

double Microseconds(const Interval* interval, int days_in_month) {
    return (static_cast<double>(interval->month) * days_in_month + interval->day) * kDay +
           static_cast<double>(interval->time);
}

std::optional<Span> SpanOfNumber(const Const* amount) {
    const double value = IsNumber(amount->consttype) ? ToDouble(amount->consttype, amount->constvalue) : NAN;
    if (!std::isfinite(value)) {
        return std::nullopt;
    }
    const bool whole = IsInteger(amount->consttype) ||
                       (amount->consttype == NUMERICOID &&
                        DatumGetInt32(DirectFunctionCall1(numeric_min_scale, amount->constvalue)) == 0);
    return Span{value, whole && std::abs(value) < kLargestExact};
}

std::optional<Span> Padded(std::optional<Span> span) {
    if (span && !span->exact) {
        span->most += std::abs(span->most) * 0x1p-20;
    }
    return span;
}

Const* EvaluateWidth(Expr* width) {
    const int location = exprLocation(As(width));
    const Oid type = pg::TypeOf(width);
    Const* value = EvaluateIfConstant(width);
    if (value == nullptr) {
        throw Error(sqlstate::kFeatureNotSupported, "WITHIN must be a constant or a parameter")
            .At(location)
            .Hint("Write a bound that varies in DEFINE, as in B.ts - A.ts <= A.timeout.");
    }
    const bool valid =
        !value->constisnull &&
        (type == INTERVALOID ? Microseconds(DatumGetIntervalP(value->constvalue), DAYS_PER_MONTH) >= 0
                             : ToDouble(type, value->constvalue) >= 0);
    if (!valid) {
        throw Error(
            value->constisnull ? sqlstate::kNullValueNotAllowed : sqlstate::kInvalidPrecedingOrFollowingSize,
            "WITHIN must not be null, negative or NaN")
            .At(location)
            .Hint("Give the most that a match's last row may follow its first, or leave WITHIN out.");
    }
    return value;
}

}  // namespace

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

Node* CoerceWindowWidth(ParseState* parser, Oid key_type, Node* width) {
    const int location = exprLocation(width);
    const Oid wanted = WidthType(getBaseType(key_type));
    const Oid given = getBaseType(exprType(width));
    const char* key_name = format_type_be(key_type);
    const char* given_name = format_type_be(given);
    if (!OidIsValid(wanted)) {
        throw Error(sqlstate::kDatatypeMismatch,
                    std::string("WITHIN cannot measure an ORDER BY key of type ") + key_name)
            .At(location)
            .Hint("Order by a date, a time or a number first.");
    }
    if (given != UNKNOWNOID && (wanted == INTERVALOID ? given != INTERVALOID : !IsNumber(given))) {
        throw Error(sqlstate::kDatatypeMismatch, std::string("WITHIN of type ") + given_name +
                                                     " does not fit an ORDER BY key of type " + key_name)
            .At(location)
            .Hint(wanted == INTERVALOID ? "Write an interval, such as WITHIN INTERVAL '10 minutes'."
                                        : "Write a number in the key's own unit, such as WITHIN 600.");
    }
    width = coerce_to_specific_type(parser, width, wanted, "WITHIN");
    assign_expr_collations(parser, width);
    EvaluateWidth(As<Expr>(width));
    return width;
}

double ToDouble(Oid type, Datum value) {
    switch (type) {
        case FLOAT4OID:
            return DatumGetFloat4(value);
        case FLOAT8OID:
            return DatumGetFloat8(value);
        case NUMERICOID:
            return DatumGetFloat8(DirectFunctionCall1(numeric_float8_no_overflow, value));
        default:
            return static_cast<double>(ToInteger(type, value));
    }
}

bool HasTimeUnit(Oid type) {
    return IsNumber(type) || IsTimestamp(type) || type == DATEOID;
}

std::optional<Span> SpanOfSum(Oid key_type, const Const* amount) {
    if (amount->consttype != INTERVALOID) {
        return IsTimestamp(key_type) ? std::nullopt : Padded(SpanOfNumber(amount));
    }
    const Interval* interval = DatumGetIntervalP(amount->constvalue);
    Span span{Microseconds(interval, interval->month > 0 ? 31 : 28), interval->month == 0};
    // A month that is cut short at its end moves a time back by up to three days.
    span.most += interval->month != 0 ? 3 * kDay : 0;
    long offset = 0;
    if (key_type == TIMESTAMPTZOID && (interval->month != 0 || interval->day != 0) &&
        !pg_get_timezone_offset(session_timezone, &offset)) {
        // Clocks have been moved by a whole day.
        span = {span.most + 25 * kDay / HOURS_PER_DAY, false};
    }
    span.exact &= std::abs(span.most) < kLargestExact && key_type != DATEOID;
    span.most /= key_type == DATEOID ? kDay : 1;
    return IsNumber(key_type) ? std::nullopt : Padded(span);
}

std::optional<Span> SpanOfDifference(Oid key_type, const Const* amount) {
    if (amount->consttype != INTERVALOID || !IsTimestamp(key_type)) {
        return IsTimestamp(key_type) ? std::nullopt : Padded(SpanOfNumber(amount));
    }
    const double most = Microseconds(DatumGetIntervalP(amount->constvalue), DAYS_PER_MONTH);
    return Padded(Span{most, std::abs(most) < kLargestExact});
}

MatchWindow::MatchWindow(Expr* time, bool descending, Expr* width, std::optional<double> inferred)
    : time_(time), key_type_(getBaseType(pg::TypeOf(time))), descending_(descending), inferred_(inferred) {
    if (width != nullptr) {
        SetWidth(width);
    }
}

void MatchWindow::SetWidth(Expr* width) {
    const Oid type = pg::TypeOf(width);
    if (type != WidthType(key_type_)) {
        RaiseMalformed();
    }
    width_ = EvaluateWidth(width);
    generous_width_ = width_->constvalue;
    if (IsInteger(key_type_)) {
        // By way of text, since the distance between two bigints need not fit one.
        const Datum whole = DirectFunctionCall1(numeric_floor, width_->constvalue);
        const Datum most =
            DirectFunctionCall3(numeric_in, CStringGetDatum("18446744073709551615"), 0, Int32GetDatum(-1));
        steps_ = strtou64(DatumGetCString(DirectFunctionCall1(
                              numeric_out, DirectFunctionCall2(numeric_smaller, whole, most))),
                          nullptr, 10);
        return;
    }
    const Oid family = lookup_type_cache(key_type_, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
    fmgr_info(get_opfamily_proc(family, key_type_, type, BTINRANGE_PROC), &in_range_);
    if (type != INTERVALOID) {
        return;
    }
    if (const auto span = SpanOfSum(key_type_, width_); IsTimestamp(key_type_) && span && span->exact) {
        steps_ = static_cast<uint64_t>(span->most);
    }
    const Interval margin{.time = 0, .day = 5, .month = 0};
    generous_width_ = DirectFunctionCall2(interval_pl, width_->constvalue, IntervalPGetDatum(&margin));
}

std::optional<double> MatchWindow::span() const {
    std::optional<double> span = inferred_;
    if (width_ != nullptr && HasTimeUnit(key_type_)) {
        if (const auto own = SpanOfSum(key_type_, width_)) {
            span = std::min(span.value_or(INFINITY), std::max(0.0, own->most));
        }
    }
    return span;
}

bool MatchWindow::InOrder(Datum earlier, Datum later) const {
    if (key_type_ == NUMERICOID) {
        return DatumGetBool(DirectFunctionCall2(numeric_le, earlier, later));
    }
    if (key_type_ == FLOAT4OID || key_type_ == FLOAT8OID) {
        return float8_le(ToDouble(key_type_, earlier), ToDouble(key_type_, later));
    }
    return ToInteger(key_type_, earlier) <= ToInteger(key_type_, later);
}

bool MatchWindow::Follows(Datum first, Datum key) const {
    if (inferred_) {
        // Rounded outward: the terms that this came from are still checked. NaN compares as false.
        const double from = ToDouble(key_type_, first);
        const double distance = std::abs(ToDouble(key_type_, key) - from);
        const double rounding = key_type_ == FLOAT4OID ? 0x1p-16 : 0x1p-45;
        if (distance > *inferred_ + (std::abs(from) + *inferred_) * rounding) {
            return false;
        }
    }
    return width_ == nullptr ||
           (steps_ ? Distance(first, key) <= *steps_ : InRange(key, first, width_->constvalue, false));
}

bool MatchWindow::Precedes(Datum last, Datum key, bool or_later) const {
    return steps_ ? Distance(key, last) <= *steps_
                  : InRange(key, last, or_later ? generous_width_ : width_->constvalue, true);
}

uint64_t MatchWindow::Distance(Datum earlier, Datum later) const {
    const auto from = static_cast<uint64_t>(ToInteger(key_type_, earlier));
    const auto to = static_cast<uint64_t>(ToInteger(key_type_, later));
    return descending_ ? from - to : to - from;
}

bool MatchWindow::InRange(Datum key, Datum base, Datum width, bool preceding) const {
    const bool subtract = preceding != descending_;
    return DatumGetBool(
        FunctionCall5(&in_range_, key, base, width, BoolGetDatum(subtract), BoolGetDatum(!subtract)));
}

}  // namespace acer
