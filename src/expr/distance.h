// Recognises expressions that measure the distance between two times, such as B.ts - A.ts, and the limits
// that quals put on them. Everything here may raise a server error.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>

#include "expr/time_units.h"

namespace acer {

// The operands of PostgreSQL's own operator of this name, or none.
List* OperandsOf(const Expr* expression, std::string_view name);
// The last argument of a call to one of these, or null.
Expr* ArgumentOf(const Expr* expression, std::initializer_list<Oid> functions);
// Looks through casts that keep a number's value.
Expr* Uncast(const void* expression);
// The x of extract(epoch FROM x), or null.
Expr* EpochArgument(const Expr* expression);
// The expression's value, if it is the same throughout the statement; else null.
Const* EvaluateIfConstant(Expr* expression);
// The same, but null also for a null value.
Const* ValueOf(const void* expression);

// An expression that measures from one time to another: greater - lesser is its value times `unit`, give
// or take `error`.
struct Distance {
    Expr* greater = nullptr;
    Expr* lesser = nullptr;
    double unit = 1;
    double error = 0;
    bool absolute = false;
    bool plain = true;  // the expression is a bare subtraction, with no scaling or rounding
};

std::optional<Distance> ReadDistance(const void* tree);

// small <= big
struct Inequality {
    Expr* small;
    Expr* big;
    bool is_strict;
    bool is_whole_condition;
    bool is_own_equality;  // one half of a condition for which IsEquality() holds
};

// The Inequalities that hold where the condition is true. An equality gives two.
List* InequalitiesOf(const Expr* condition);

// What an Inequality says of a Distance, if `limit` turns out to be a constant: greater - lesser is at most
// the limit, or, if `is_negated`, at most minus the limit.
struct DistanceLimit {
    // That bound in the unit of the times, which are of this type. None if the constant does not suit them.
    std::optional<Span> SpanFor(Oid type, const Const* constant) const;

    Distance distance;
    Expr* limit;
    bool is_negated;
};

// The DistanceLimits of B.ts - A.ts <= 600, of abs(B.ts - A.ts) <= 600 and their like.
List* DistanceLimitsOf(const Inequality& inequality);

}  // namespace acer
