// Handles users' writes to a watched type's table. A deleted event is recorded, so that it stays deleted.
// Updates of columns that no rule fills are ignored. The next refresh undoes any other write, by a recompute.
#pragma once

#include "pg/runtime/server.h"

namespace acer {

// Records as deleted all the events in `top`, which is the type's table or a partition of it, and is about to
// lose its rows. May raise a server error.
void NoteAllDeleted(Oid type, Oid top);

}  // namespace acer
