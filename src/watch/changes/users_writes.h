// What users write to a watched type's table. A deleted event is remembered, so that it stays deleted. The
// user's own columns are no concern of the watch. Anything else, a refresh undoes.
#pragma once

#include "pg/runtime/server.h"

namespace acer {

// For the type's table, or a partition of it, that is about to lose its rows. May raise a server error.
void NoteAllDeleted(Oid type, Oid top);

}  // namespace acer
