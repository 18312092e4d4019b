// An alert's event has its attributes under the names that they had then. So that row security can be tested
// after a rename, the alert also keeps the number of the column behind each key. These may raise a server
// error.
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
