#include "expr/time_units.h"

#include <cmath>

extern "C" {
#include "pgtime.h"
#include "utils/timestamp.h"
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

}  // namespace acer
