// Runs an owner's code as that owner, so that it gets none of the caller's rights and leaves nothing in the
// caller's session. These may raise a server error.
#pragma once

#include "pg/runtime/server.h"

namespace acer {

struct Caller {
    Oid user;
    int security;
    int settings_level;
};

Caller BecomeOwner(Oid owner);
// After an error, the abort does this.
void ReturnTo(const Caller& caller);

}  // namespace acer
