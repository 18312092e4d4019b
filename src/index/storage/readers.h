// Tells VACUUM whether pages that just became unreachable can be reused without waiting for old snapshots.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "utils/relcache.h"
}

namespace acer {

// False only if no other process can be following a root of the index that was replaced before the call.
bool MayHaveReaders(Relation index);

}  // namespace acer
