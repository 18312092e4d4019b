// Keeps watches and acer's own tables from conflicting with logical replication, on a subscriber.
#pragma once

#include "pg/runtime/server.h"

namespace acer {

// The name of a subscription that writes the table's rows, or null. The publisher's watch then keeps the
// table current, and to write it here too would repeat rows, or stop the subscription on a key. May raise a
// server error.
const char* SubscriptionFilling(Oid table);

}  // namespace acer
