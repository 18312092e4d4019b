// old_snapshot_threshold, which PostgreSQL has before 17, lets VACUUM remove rows that an old snapshot still
// sees. A reader must then fail, and not answer from what is left.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "utils/snapshot.h"
}

namespace acer::pg {

// Whether the table may have lost rows that the snapshot sees. Once true, it stays so.
bool SnapshotIsTooOld(Snapshot snapshot, Relation table);

// Throws "snapshot too old" if SnapshotIsTooOld(). Call it after reading, since VACUUM moves the threshold
// before it removes anything.
void CheckSnapshotAge(Snapshot snapshot, Relation table);

}  // namespace acer::pg
