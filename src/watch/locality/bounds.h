// Bounds on the rows that can affect an event whose attribute is v: each Bound says that one column of such a
// row lies near v. No function changes the lists that it is given. Everything here may raise a server error.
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
    double back = INFINITY;  // see ColumnDependency::back

    double radius() const { return std::max(below, above); }
    bool is_closed() const { return std::isfinite(radius()); }
};

// Null unless the place is bounded on both sides.
const Bound* FindBound(const List* bounds, const Place& place);

// Returns the bounds, with those that the Gaps imply for the columns of these range table entries.
List* Propagate(const List* bounds, const List* gaps, const Query* query, const Bitmapset* entries);

// The bounds that hold for a row which meets either list: the wider of the two, for each column in both.
List* EitherOf(const List* left, const List* right);

}  // namespace acer
