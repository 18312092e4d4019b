// ShippabilityCheck decides whether planned expressions are shippable, that is, mean the same on another
// server, and notes what that server must have. The rules are postgres_fdw's, widened to enums, the current
// time and what depends on the time zone. Everything here may raise a server error.
#pragma once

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

// Whether postgres_fdw is likely to send the condition of its own accord.
bool IsRemoteCondition(Expr* condition);

}  // namespace acer
