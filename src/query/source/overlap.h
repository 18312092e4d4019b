// Finds the times at which the tables of one source overlap.
//
// A match can span tables, but an index scan's second phase sees only its own table. So that phase can be
// trusted only at times more than a window away from every other table's candidates, where a candidate match
// lies wholly in one table. With partitions by time, that is everywhere but at their edges.
#pragma once

#include <optional>
#include <span>

#include "index/scan/candidate_scan.h"

namespace acer {

struct Overlap {
    Intervals times;     // at which another table's candidates may be within a window
    bool whole = false;  // `times` covers all of this table's candidates that have a time
};

// One for each table.
std::vector<Overlap> FindOverlaps(std::span<const std::optional<TimeSpread>> spreads);

}  // namespace acer
