// Reads an expression as one column, give or take a constant, and a condition as limits on how far apart two
// columns lie. Distances are those of time_units.h; between values of other types the only distance is 0.
// Everything here may raise a server error.
#pragma once

#include <optional>

#include "rules/run/pattern_extent.h"

namespace acer {

// A query, within the queries around it.
struct QueryLevel {
    const Query* query;
    const QueryLevel* outer;
    const PatternExtent* pattern = nullptr;  // if it is a MATCH_RECOGNIZE

    const QueryLevel* Above(Index levels) const;
};

// A column of one of a query's range table entries.
struct Place {
    const Query* query;
    int entry;
    AttrNumber column;

    bool operator==(const Place&) const = default;
};

// The column lies within `radius` of the expression times `scale`, and is null just if the expression is.
// Under an aggregate or a pattern, that is true of some row of the group or the match.
struct Offset {
    Place place;
    double scale = 1;
    double radius = 0;
    double back = 0;           // see ColumnDependency::back
    bool is_earliest = false;  // whether that row is the earliest that matters to its match
};

std::optional<Offset> OffsetOf(const void* expression, const QueryLevel& level);

// Neither column is null, and greater - lesser <= most, which is not negative.
struct Gap {
    Place greater;
    Place lesser;
    double most;
};

// The Gaps that hold where the condition is true.
List* GapsOf(const Expr* condition, const QueryLevel& level);

}  // namespace acer
