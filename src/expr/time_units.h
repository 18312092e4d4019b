// Times as numbers. Each type has a unit: microseconds for timestamps, days for dates, and 1 for numbers.
// No type here is a domain. What takes a numeric may raise a server error.
#pragma once

#include <cstdint>
#include <optional>

#include "pg/runtime/server.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "datatype/timestamp.h"
#include "nodes/primnodes.h"
#include "utils/builtins.h"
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

// Whether its values are whole numbers of its unit.
inline bool IsCounted(Oid type) {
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
};
std::optional<Span> SpanOfSum(Oid key_type, const Const* amount);
// The same for a value that is compared with the difference of two times.
std::optional<Span> SpanOfDifference(Oid key_type, const Const* amount);

}  // namespace acer
