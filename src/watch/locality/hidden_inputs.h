// Finds what a query's result depends on besides its own tree and the rows of its tables: functions that are
// not immutable, row security, and the definitions of the objects that it uses.
#pragma once

#include "pg/runtime/server.h"

namespace acer {

struct HiddenInputs {
    // An input whose changes no trigger can note, as in "reads the current time or user"; null if none.
    const char* obstacle = nullptr;
    // A hash of the views, functions, types and the like that the query uses; see object_versions.h.
    uint64_t versions = 0;
};

// The query has been rewritten. Settings that a watch keeps, such as TimeZone, do not count. May raise a
// server error.
HiddenInputs FindHiddenInputs(const Query* query);

}  // namespace acer
