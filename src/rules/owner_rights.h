// Runs a table's rules as its owner, as REFRESH MATERIALIZED VIEW does. Even to plan a rule can run its
// author's code, which must get none of the caller's rights and leave nothing in the caller's session.
// These may raise a server error.
#pragma once

#include "pg/server.h"

namespace acer {

struct Caller {
    Oid user;
    int security;
    int settings_level;
};

Caller BecomeOwnerOf(Oid table);
// After an error, the abort does this.
void ReturnTo(const Caller& caller);

}  // namespace acer
