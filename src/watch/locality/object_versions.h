// Hashes the catalog definitions of everything that a query uses, so that a watch notices when one changes.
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

namespace acer {

// A hash that is the same in every session. The query has been rewritten. May raise a server error.
uint64_t VersionsBehind(const Query* query);

// A hash of the users' types, apart from temporary ones, arrays and the row types of tables. May raise a
// server error.
uint64_t VersionOfUsersTypes();

// Whether the node is an expression whose type or collation may be neither built in nor that of an operand.
bool MayBringType(const Node* node);

}  // namespace acer
