// What a query's rows depend on, besides its own tree and the rows of its tables.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace acer {

struct HiddenInputs {
    // Something whose changes cannot be seen, as in "calls now()"; null if there is nothing.
    const char* obstacle = nullptr;
    // Of the views, functions, types and the like that it uses; see object_versions.h.
    uint64_t versions = 0;
};

// The query has been rewritten. Settings that a watch keeps, such as TimeZone, do not count. May raise a
// server error.
HiddenInputs FindHiddenInputs(const Query* query);

}  // namespace acer
