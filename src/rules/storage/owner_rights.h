// Runs a table's rules as its owner, as REFRESH MATERIALIZED VIEW does. Even to plan a rule can run its
// author's code.
#pragma once

#include "pg/runtime/become_owner.h"
#include "rules/storage/relations.h"

namespace acer {

// May raise a server error.
inline Caller BecomeOwnerOf(Oid table) {
    return BecomeOwner(OwnerOf(table));
}

}  // namespace acer
