// Sealing: turning the buffer's full pages into clusters.
#pragma once

#include "cluster/format/cluster_builder.h"
#include "index/storage/directory.h"

namespace acer {

// Seals and VACUUM exclude each other by this lock, which neither readers nor inserters wait for.
void LockForMaintenance(Relation index);
bool TryLockForMaintenance(Relation index);
void UnlockAfterMaintenance(Relation index);

// A builder that stores its clusters, and lists them in `clusters`.
ClusterBuilder StoringBuilder(Relation index, const Schema& schema, ExtentWriter& writer, Entries& clusters);

// Seals all full pages, if there are at least so many. The caller holds the maintenance lock.
void Seal(Relation index, const Schema& schema, uint64_t least_pages);

}  // namespace acer
