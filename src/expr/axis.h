// Puts times and numbers on one axis, as doubles. Dates and timestamps count microseconds, and numbers are
// themselves. All of it may raise a server error.
#pragma once

#include "expr/time_units.h"

extern "C" {
#include "access/stratnum.h"
}

namespace acer {

// Each of these takes a type that is no domain.
bool IsOnAxis(Oid type);
bool IsTime(Oid type);
// Whether a window can be on it. Those that are not on the axis can be put there, but not taken back.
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
// The condition that a copy of the column, which is of the limit's type or a domain over it, stands so to it.
Expr* CompareWith(const void* column, StrategyNumber strategy, Const* limit);

}  // namespace acer
