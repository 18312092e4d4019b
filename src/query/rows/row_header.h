// The columns with which each of a clause's rows begins, while it is sorted and handed to the matcher.
#pragma once

#include <cstdint>

namespace acer {

enum RowHeader : uint8_t {
    kPosition,  // in its table, as a Tid; or else a number that grows as rows arrive
    kMask,      // a bit for each variable that may take it
    kChild,     // its table's place among the source's
    kHeaderColumns,
};

}  // namespace acer
