// Builds the query that checks a shard before it is sent a pattern or the pattern's conditions. On a shard
// that fails the check, they would raise an error, or see other rows than postgres_fdw fetches. Everything
// here may raise a server error.
#pragma once

#include "query/shard/shippability.h"

namespace acer {

struct Prerequisite {
    const char* condition;  // SQL, for the shard
    const char* failure;    // follows the server's name in a message, as in "lacks acer"
};

// The Prerequisites of one server. `tables` are the OIDs of its foreign tables among those of `source`.
// Without `is_pattern` only quals are sent, by postgres_fdw, which writes no casts and needs no acer there.
List* PrerequisitesOf(const ShippabilityCheck& shippability, Oid source, const List* tables, bool is_pattern);

// SQL that returns a row if all the prerequisites hold.
const char* ReadinessQuery(const List* prerequisites);

}  // namespace acer
