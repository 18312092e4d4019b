// The half of acer.check that needs no table: it reads every page that the metapage leads to.
#pragma once

#include <functional>

#include "index/storage/directory.h"

namespace acer {

using EventVisitor = std::function<void(Tid, const Cells&)>;

// Throws Damage unless each cluster's events are in order, and the summaries of clusters and segments are
// true. Calls `visit` for each live event of the clusters.
void CheckClusters(Relation index, const Schema& schema, const Meta& meta, const EventVisitor& visit);

}  // namespace acer
