// Tests whether this backend holds a heavyweight lock, in any version of the server.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "storage/lock.h"
}

namespace acer::pg {

inline bool HoldsLock(const LOCKTAG& tag, LOCKMODE mode) {
#if PG_VERSION_NUM >= 170000
    return LockHeldByMe(&tag, mode, false);
#else
    return LockHeldByMe(&tag, mode);
#endif
}

}  // namespace acer::pg
