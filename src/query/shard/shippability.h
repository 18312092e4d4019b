// ShippabilityCheck decides whether planned expressions are shippable, that is, mean the same on another
// server, and notes what that server must have. The rules are postgres_fdw's, widened to enums, the current
// time and what depends on the time zone. Everything here may raise a server error.
#pragma once

#include <cstdint>

#include "pg/runtime/server.h"

namespace acer {

struct ShippabilityCheck {
    // Checks the expressions, and returns copies to deparse: their Vars have varno 1, and Params replace the
    // values that only this server knows, which are added to `parameters`.
    List* Add(List* expressions);
    // Adds `value` to `parameters`, and returns the Param that replaces it.
    Expr* AddParameter(Expr* value);

    bool needs_time_zone() const { return has_zoned_values && may_read_zone; }

    const char* obstacle = nullptr;  // as in "it calls random()"
    Bitmapset* columns = nullptr;
    List* parameters = NIL;
    List* extensions = NIL;  // OIDs, as are the next
    List* enums = NIL;
    bool has_zoned_values = false;
    bool may_read_zone = false;            // given such values
    bool needs_default_collation = false;  // for more than equality, which is the same under all
};

// Whose shards they are. Citus makes the user's types and functions on its workers too.
enum class Shards : uint8_t { kPostgresFdw, kCitus };

// Whether shards judge the condition as this server does, and are likely to be sent it.
bool IsRemoteCondition(Expr* condition, Shards shards);

// Whether unplanned expressions call anything whose result may depend on more than its arguments, the time
// zone and the current time.
bool DependsOnSession(const void* expressions);

}  // namespace acer
