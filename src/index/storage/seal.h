// Sealing: turning the buffer's full pages into clusters.
#pragma once

#include "cluster/format/cluster_builder.h"
#include "index/storage/directory.h"

namespace acer {

// The maintenance lock makes seals and VACUUM exclude each other. Readers and inserters never wait for it.
void LockForMaintenance(Relation index);
bool TryLockForMaintenance(Relation index);
void UnlockAfterMaintenance(Relation index);
bool HoldsMaintenanceLock(Relation index);

// A builder that writes each cluster as an extent, and appends its Entry to `clusters`.
ClusterBuilder StoringBuilder(Relation index, const Schema& schema, ExtentWriter& writer, Entries& clusters);

// Seals all full pages, if there are at least `least_pages`. The caller holds the maintenance lock.
void Seal(Relation index, const Schema& schema, uint64_t least_pages);

}  // namespace acer
