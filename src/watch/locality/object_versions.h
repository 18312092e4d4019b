// Tells when the definition of anything that a query uses has changed.
//
// It follows views, functions with their parsed bodies and defaults, operators, aggregates, types with their
// parts, labels, constraints and casts to JSON, collations, text search configurations, and the names that
// regclass and its like put out. What a body in a string or in a procedural language uses cannot be told, so
// with one of those all the users' functions, operators, casts, types, collations and configurations count.
// Temporary ones never do.
//
// It reads pg_aggregate, pg_amproc, pg_attribute, pg_authid, pg_cast, pg_class, pg_collation, pg_constraint,
// pg_database, pg_enum, pg_namespace, pg_opclass, pg_operator, pg_proc, pg_range, pg_rewrite, pg_ts_config,
// pg_ts_config_map, pg_ts_dict and pg_type.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace acer {

// A hash that is the same in every session. The query has been rewritten. May raise a server error.
uint64_t VersionsBehind(const Query* query);

}  // namespace acer
