// A survey is the background worker's periodic check of all the watches, for work that no commit has posted
// to its mailbox: changes to the catalogs, watches that were restored or that always recompute, and
// transactions that were prepared. It reads a few small tables, and neither locks nor refreshes any watch.
#pragma once

#include <vector>

#include "pg/runtime/server.h"

extern "C" {
#include "datatype/timestamp.h"
}

namespace acer {

class Survey {
public:
    struct Findings {
        std::vector<Oid> changed;  // their changes are in the log
        std::vector<Oid> doubted;  // only a refresh can tell whether they need one
        std::vector<std::pair<Oid, TimestampTz>> due;
    };

    // In a transaction. Throws server errors.
    Findings Take();

private:
    void ListWatches();

    uint64_t labels_version_ = 0;
    std::vector<Oid> watches_;  // sorted; as of that version
};

}  // namespace acer
