// Converts a List of OIDs to a std::vector.
#pragma once

#include <vector>

#include "pg/runtime/server.h"

namespace acer::pg {

inline std::vector<Oid> OidsIn(const List* list) {
    std::vector<Oid> oids;
    oids.reserve(list_length(list));
    for (int i = 0; i < list_length(list); ++i) {
        oids.push_back(list_nth_oid(list, i));
    }
    return oids;
}

}  // namespace acer::pg
