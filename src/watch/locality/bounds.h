// What is known of the rows that can bear on an event whose attribute is v: each Bound says that a column of
// such a row lies near v. Lists of them are never changed. Everything here may raise a server error.
#pragma once

#include <cmath>

#include "watch/locality/offsets.h"

namespace acer {

// v * scale - below <= the column <= v * scale + above
struct Bound {
    Place place;
    double scale = 1;
    double below = INFINITY;
    double above = INFINITY;
    double back = INFINITY;  // as a ColumnDependency's

    double radius() const { return std::max(below, above); }
    bool is_closed() const { return std::isfinite(radius()); }
};

// Null unless the place is bounded on both sides.
const Bound* FindBound(const List* bounds, const Place& place);

// Adds what the gaps imply for the `entries` of the query.
List* Propagate(const List* bounds, const List* gaps, const Query* query, const Bitmapset* entries);

// What holds wherever one of the two does.
List* EitherOf(const List* left, const List* right);

}  // namespace acer
