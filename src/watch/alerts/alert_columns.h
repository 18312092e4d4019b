// Maps the keys of an alert's JSON event to columns of the type's table. The keys are the names that the
// attributes had when the alert was given. So that row security can be tested after a rename, the alert also
// stores the number of each key's column. Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "utils/jsonb.h"
}

namespace acer {

struct EventMember {
    JsonbValue key;
    JsonbValue value;
};

// A list of EventMembers, in the order of the keys. An error if it is no object.
List* MembersOf(Jsonb* event);

// A smallint[] in that order, with 0 for a key that names no column. `renamed`, unless it is null, maps keys
// to the names that their columns have now, or to null.
Datum ColumnsBehind(Oid type, Jsonb* event, Jsonb* renamed = nullptr);

}  // namespace acer
