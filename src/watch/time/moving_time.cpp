#include "watch/time/moving_time.h"

#include <cmath>

#include "expr/time_units.h"

extern "C" {
#include "pgtime.h"
#include "utils/timestamp.h"
}

namespace acer {
namespace {

// No run of jumps adds up to more than these.
constexpr double kMostByClockChanges = 2.0 * USECS_PER_DAY;
constexpr double kMostByMonthEnds = 6.0 * USECS_PER_DAY;
// Every zone begins its days and changes its clocks at a multiple of this.
constexpr double kQuarterHour = 15.0 * USECS_PER_MINUTE;

TimestampTz TimeAt(double point) {
    return DatumGetTimestampTz(ValueUpTo(TIMESTAMPTZOID, point)->constvalue);
}

bool HasClockChangeNear(double from, double to) {
    const pg_time_t start = timestamptz_to_time_t(TimeAt(std::min(from, to) - kMostByMonthEnds));
    long offsets[2] = {};
    int is_summer[2] = {};
    pg_time_t change = 0;
    return pg_next_dst_boundary(&start, &offsets[0], &is_summer[0], &change, &offsets[1], &is_summer[1],
                                session_timezone) > 0 &&
           change <= timestamptz_to_time_t(TimeAt(std::max(from, to) + kMostByMonthEnds));
}

double NextMultiple(double step, double point) {
    return (std::floor(point / step) + 1) * step;
}

// The next local midnight, assuming that no daylight saving change comes before it.
double NextMidnight(double now) {
    const double local =
        ToAxis(TIMESTAMPOID, DirectFunctionCall1(timestamptz_timestamp, TimestampTzGetDatum(TimeAt(now))));
    return now + NextMultiple(USECS_PER_DAY, local) - local;
}

}  // namespace

double NextCrossing(const MovingTime& time, double limit) {
    const double gap = limit - time.value;
    if (!std::isfinite(gap)) {
        return INFINITY;
    }
    const bool has_months = time.lag != nullptr && time.lag->month != 0;
    const bool has_days = has_months || time.is_local || (time.lag != nullptr && time.lag->day != 0);
    const double ahead = std::max(gap, 0.0);
    const double lag_time = time.lag != nullptr ? std::abs(static_cast<double>(time.lag->time)) : 0;
    const bool meets_clock_change =
        has_days &&
        (HasClockChangeNear(time.now, time.now + ahead) ||
         (time.lag != nullptr && HasClockChangeNear(time.value - lag_time, time.value + ahead + lag_time)));
    const double slack = has_months ? kMostByMonthEnds : meets_clock_change ? kMostByClockChanges : 0;
    double next = INFINITY;
    if (gap > slack) {
        next = time.now + gap - slack;
    } else if (gap >= -slack) {
        next = meets_clock_change ? NextMultiple(kQuarterHour, time.now)
               : has_months       ? NextMidnight(time.now)
                                  : next;
        next = gap >= 0 ? std::min(next, time.now + gap) : next;
    }
    return std::isfinite(next) ? std::max(time.now, std::ceil(next) - 1) : next;
}

}  // namespace acer
