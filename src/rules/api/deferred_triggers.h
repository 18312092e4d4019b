// Lets a table with deferred constraints be written as its owner. At the commit their triggers would run as
// whoever commits, so the server refuses to defer one in a security-restricted operation. Here they fire when
// the writing ends, still as the owner and under the restriction.
//
// SET CONSTRAINTS would not do. It fires the caller's own pending checks too, goes by names that need not be
// unique, and cannot be undone. Everything here may raise a server error.
#pragma once

#include <functional>

#include "pg/runtime/server.h"

namespace acer {

// The OIDs of the tables with deferrable triggers, among `tables` and all that their foreign keys' actions
// can change.
List* TablesWithDeferrableTriggers(const List* tables);

// Runs `write`, and then fires the AFTER triggers that its commands have left queued, as SPI does when told
// not to fire them. Meanwhile no trigger of the tables can be deferred.
void WriteWithoutDeferring(const List* tables, const std::function<void()>& write);
// `write` calls this, with the same tables, before each command.
void KeepFromDeferring(const List* tables);

}  // namespace acer
