// Detects types whose hash function disagrees with their equality, so that they must not be hashed.
#pragma once

#include "pg/runtime/server.h"

namespace acer::pg {

// Type name is hashed by its bytes even under a nondeterministic collation, so equal values can get different
// hashes. So can the arrays, ranges and rows that hold a name. May raise a server error.
bool HashIgnoresCollation(Oid type, Oid collation);

}  // namespace acer::pg
