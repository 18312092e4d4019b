// Converts times and intervals to numbers. Each type has its own unit: microseconds for timestamps, days for
// dates, and 1 for numbers. To compare times of different types, they are put on one axis of doubles, where
// dates count microseconds too. Callers pass base types, never domains. The inline functions raise no server
// error except for a numeric; the others may.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

#include "pg/runtime/server.h"

extern "C" {
#include "access/stratnum.h"
#include "datatype/timestamp.h"
}

namespace acer {

inline bool IsInteger(Oid type) {
    return type == INT2OID || type == INT4OID || type == INT8OID;
}

inline bool IsTimestamp(Oid type) {
    return type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

inline bool IsNumber(Oid type) {
    return IsInteger(type) || type == FLOAT4OID || type == FLOAT8OID || type == NUMERICOID;
}

inline bool HasTimeUnit(Oid type) {
    return IsNumber(type) || IsTimestamp(type) || type == DATEOID;
}

// Whether the type's values are whole numbers of its unit.
inline bool HasIntegerUnits(Oid type) {
    return IsInteger(type) || IsTimestamp(type) || type == DATEOID;
}

// A value of a counted type, in its unit.
inline int64_t ToInteger(Oid type, Datum value) {
    return type == INT2OID                      ? DatumGetInt16(value)
           : type == INT4OID || type == DATEOID ? DatumGetInt32(value)
                                                : DatumGetInt64(value);
}

// The same for any type that has a unit.
inline double ToDouble(Oid type, Datum value) {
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

double Microseconds(const ::Interval* interval, int days_in_month);

// The most that adding an interval or a number can move a time of `key_type`, in that type's unit.
// `exact` says that it moves every time by just that much.
struct Span {
    double most = 0;
    bool exact = false;
    double least = -INFINITY;  // if an interval is added: it moves no time by less
};
std::optional<Span> SpanOfSum(Oid key_type, const Const* amount);
// The same for a value that is compared with the difference of two times.
std::optional<Span> SpanOfDifference(Oid key_type, const Const* amount);

// The most that adding or subtracting the amount can move a value of the type, on the axis. NaN if the amount
// is null or does not suit.
double MostMoved(Oid type, const Const* amount);

bool IsOnAxis(Oid type);
bool IsTime(Oid type);
// Whether a window can be measured on the type. ToAxis() accepts all such types, but ValueFrom() and
// ValueUpTo() only those for which IsOnAxis() holds.
bool IsClockType(Oid type);
// The length on the axis of the type's own unit.
double AxisUnit(Oid type);

// Not finite for an infinity or a NaN. Only a numeric can raise an error.
double ToAxis(Oid type, Datum value);

// The point of a value plus an amount. Decimals add up as they do in SQL, where 0.1 + 0.2 is 0.3.
double SumOnAxis(Oid type, double point, double amount);

// The least value of the type from `point` on, or the greatest up to it, within the type's range.
Const* ValueFrom(Oid type, double point);
Const* ValueUpTo(Oid type, double point);
// Builds `column <strategy> limit` on a copy of the column, which has the limit's type or a domain over it.
Expr* CompareWith(const void* column, StrategyNumber strategy, Const* limit);

}  // namespace acer
