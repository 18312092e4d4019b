// VACUUM's rewriting of clusters, which keeps an index that grew by inserts close to a fresh build.
#pragma once

#include "cluster/cluster_builder.h"
#include "cluster/cluster_reader.h"
#include "index/directory.h"

namespace acer {

// Gives these rows of a cluster to the builder, at VACUUM's pace.
void Rewrite(ClusterReader& reader, std::span<const uint32_t> rows, ClusterBuilder& builder);

// Merges small and overlapping clusters, and tells whether there were any. The caller holds the
// maintenance lock.
bool MergeClusters(Relation index, const Schema& schema, BufferAccessStrategy strategy);

}  // namespace acer
