#include "expr/time_units.h"

#include <cfloat>
#include <cmath>

#include "pg/trees/nodes.h"

extern "C" {
#include "common/shortest_dec.h"
#include "nodes/makefuncs.h"
#include "pgtime.h"
#include "utils/date.h"
#include "utils/fmgrprotos.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"
}

namespace acer {
namespace {

constexpr double kDay = USECS_PER_DAY;
constexpr double kLargestExact = 0x1p53;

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

// How much further than its nominal length the interval can move a time, because a time zone changes its
// offset. Some zones have changed theirs by a whole day.
double ClockChangeSlack(Oid type, const ::Interval& interval) {
    long offset = 0;
    const bool is_exposed = type == TIMESTAMPTZOID && (interval.month != 0 || interval.day != 0) &&
                            !pg_get_timezone_offset(session_timezone, &offset);
    return is_exposed ? 25 * kDay / HOURS_PER_DAY : 0;
}

int64 Clamp(double whole, int64 least, int64 most) {
    return whole <= static_cast<double>(least)  ? least
           : whole >= static_cast<double>(most) ? most
                                                : static_cast<int64>(whole);
}

Datum FromUnits(Oid type, double units) {
    switch (type) {
        case INT2OID:
            return Int16GetDatum(Clamp(units, INT16_MIN, INT16_MAX));
        case INT4OID:
            return Int32GetDatum(Clamp(units, INT32_MIN, INT32_MAX));
        case INT8OID:
            return Int64GetDatum(Clamp(units, INT64_MIN, INT64_MAX));
        case DATEOID:
            return Int32GetDatum(Clamp(units, DATETIME_MIN_JULIAN - POSTGRES_EPOCH_JDATE,
                                       DATE_END_JULIAN - POSTGRES_EPOCH_JDATE - 1));
        case FLOAT8OID:
            return Float8GetDatum(std::clamp(units, -DBL_MAX, DBL_MAX));
        case NUMERICOID:
            return DirectFunctionCall1(float8_numeric, FromUnits(FLOAT8OID, units));
        default:
            return Int64GetDatum(Clamp(units, MIN_TIMESTAMP, END_TIMESTAMP - 1));
    }
}

Const* MakeValue(Oid type, double units) {
    return makeConst(type, -1, InvalidOid, get_typlen(type), FromUnits(type, units), false,
                     get_typbyval(type));
}

Datum ShortestDecimal(double point) {
    return DirectFunctionCall3(numeric_in, CStringGetDatum(double_to_shortest_decimal(point)),
                               ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
}

}  // namespace

double Microseconds(const ::Interval* interval, int days_in_month) {
    return (static_cast<double>(interval->month) * days_in_month + interval->day) * kDay +
           static_cast<double>(interval->time);
}

std::optional<Span> SpanOfSum(Oid key_type, const Const* amount) {
    if (amount->consttype != INTERVALOID) {
        return IsTimestamp(key_type) ? std::nullopt : Padded(SpanOfNumber(amount));
    }
    const Interval* interval = DatumGetIntervalP(amount->constvalue);
    Span span{Microseconds(interval, interval->month > 0 ? 31 : 28), interval->month == 0};
    // A month that is cut short at its end moves a time back by up to three days.
    span.most += interval->month != 0 ? 3 * kDay : 0;
    if (const double slack = ClockChangeSlack(key_type, *interval); slack > 0) {
        span = {span.most + slack, false};
    }
    span.exact &= std::abs(span.most) < kLargestExact && key_type != DATEOID;
    span.least = Microseconds(interval, interval->month > 0 ? 28 : 31) -
                 (interval->month != 0 ? 3 * kDay : 0) - ClockChangeSlack(key_type, *interval);
    span.most /= key_type == DATEOID ? kDay : 1;
    span.least /= key_type == DATEOID ? kDay : 1;
    return IsNumber(key_type) ? std::nullopt : Padded(span);
}

std::optional<Span> SpanOfDifference(Oid key_type, const Const* amount) {
    if (amount->consttype != INTERVALOID || !IsTimestamp(key_type)) {
        return IsTimestamp(key_type) ? std::nullopt : Padded(SpanOfNumber(amount));
    }
    const double most = Microseconds(DatumGetIntervalP(amount->constvalue), DAYS_PER_MONTH);
    return Padded(Span{most, std::abs(most) < kLargestExact});
}

double MostMoved(Oid type, const Const* amount) {
    const Oid amount_type = amount != nullptr ? getBaseType(amount->consttype) : InvalidOid;
    if (amount_type != INTERVALOID) {
        return IsOnAxis(amount_type) && !IsTime(amount_type)
                   ? std::abs(ToAxis(amount_type, amount->constvalue)) * AxisUnit(type)
                   : NAN;
    }
    const ::Interval& interval = *DatumGetIntervalP(amount->constvalue);
    return (std::abs(31.0 * interval.month) + std::abs(1.0 * interval.day)) * kDay +
           std::abs(static_cast<double>(interval.time)) + ClockChangeSlack(type, interval);
}

bool IsTime(Oid type) {
    return IsTimestamp(type) || type == DATEOID;
}

// float4 is left out, because its arithmetic rounds too coarsely.
bool IsOnAxis(Oid type) {
    return HasIntegerUnits(type) || type == FLOAT8OID || type == NUMERICOID;
}

bool IsClockType(Oid type) {
    return HasTimeUnit(type) || type == INTERVALOID || type == TIMEOID || type == TIMETZOID;
}

double AxisUnit(Oid type) {
    return type == DATEOID ? USECS_PER_DAY : 1;
}

double ToAxis(Oid type, Datum value) {
    if (type == INTERVALOID) {
        return Microseconds(DatumGetIntervalP(value), DAYS_PER_MONTH);
    }
    if (type == TIMETZOID) {
        return static_cast<double>(DatumGetTimeTzADTP(value)->time +
                                   DatumGetTimeTzADTP(value)->zone * USECS_PER_SEC);
    }
    const bool is_infinite = type == DATEOID ? DATE_NOT_FINITE(DatumGetDateADT(value))
                                             : IsTime(type) && TIMESTAMP_NOT_FINITE(DatumGetTimestamp(value));
    return is_infinite ? std::copysign(INFINITY, ToDouble(type, value))
                       : ToDouble(type, value) * AxisUnit(type);
}

double SumOnAxis(Oid type, double point, double amount) {
    if (type != NUMERICOID || amount == 0 || !std::isfinite(point + amount)) {
        return point + amount;
    }
    return ToAxis(type, DirectFunctionCall2(numeric_add, ShortestDecimal(point), ShortestDecimal(amount)));
}

Const* ValueFrom(Oid type, double point) {
    return MakeValue(type, HasIntegerUnits(type) ? std::ceil(point / AxisUnit(type)) : point);
}

Const* ValueUpTo(Oid type, double point) {
    return MakeValue(type, HasIntegerUnits(type) ? std::floor(point / AxisUnit(type)) : point);
}

Expr* CompareWith(const void* column, StrategyNumber strategy, Const* limit) {
    const Oid type = limit->consttype;
    const Oid family = lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
    Expr* value = pg::Copy(As<Expr>(column));
    value = pg::TypeOf(column) != type
                ? As<Expr>(makeRelabelType(value, type, -1, InvalidOid, COERCE_IMPLICIT_CAST))
                : value;
    return make_opclause(get_opfamily_member(family, type, type, static_cast<int16>(strategy)), BOOLOID,
                         false, value, As<Expr>(limit), InvalidOid, InvalidOid);
}

}  // namespace acer
