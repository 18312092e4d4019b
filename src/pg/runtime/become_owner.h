// Switches to the role that owns some code, such as an index expression, so that the code gets none of the
// caller's privileges and leaves nothing in the caller's session. Both functions may raise a server error.
#pragma once

#include "pg/runtime/server.h"

namespace acer {

struct Caller {
    Oid user;
    int security;
    int settings_level;
};

Caller BecomeOwner(Oid owner);
// Undoes BecomeOwner(). After an error, the abort does that instead.
void RestoreCaller(const Caller& caller);

}  // namespace acer
