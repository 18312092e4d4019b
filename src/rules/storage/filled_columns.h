// Which columns of a table its rules fill. The rules' policies are the only record of that, so it follows
// renames, restores and changes to the rules.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/bitmapset.h"
}

namespace acer {

// Attribute numbers, with the probability's; null if no rule has a statement. May raise a server error.
Bitmapset* FilledColumns(Oid table);

}  // namespace acer
