// Where the server's hash functions disagree with its equality.
#pragma once

#include "pg/runtime/server.h"

namespace acer::pg {

// A name is hashed by its bytes even under a nondeterministic collation, so equal values can get different
// hashes. So can the arrays, ranges and rows that hold one. May raise a server error.
bool HashIgnoresCollation(Oid type, Oid collation);

}  // namespace acer::pg
