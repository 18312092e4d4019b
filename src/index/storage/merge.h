// VACUUM's rewriting of clusters, which keeps an index that grew by inserts close to a fresh build.
#pragma once

#include <functional>

#include "cluster/format/cluster_builder.h"
#include "cluster/format/cluster_reader.h"
#include "index/storage/directory.h"

namespace acer {

// Adds these rows of a cluster to the builder, after a vacuum delay point.
void Rewrite(ClusterReader& reader, std::span<const uint32_t> rows, ClusterBuilder& builder);

// Merges small and overlapping clusters, and calls `sweep` whenever it has left pages unreachable. The caller
// holds the maintenance lock.
void MergeClusters(Relation index, const Schema& schema, BufferAccessStrategy strategy,
                   const std::function<void()>& sweep);

}  // namespace acer
