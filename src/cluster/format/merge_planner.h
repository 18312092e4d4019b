// PlanMerges() chooses, from summaries alone, the groups of clusters that are worth rewriting together.
//
// Each merge either makes its clusters half again as large or takes a third off the sum of their spans. So
// merging comes to an end, and a tidy index is left alone.
#pragma once

#include <span>

#include "base/vector.h"
#include "cluster/encoding/event.h"
#include "cluster/format/summary.h"

namespace acer {

struct MergeCandidate {
    const Summary* summary;
    uint64_t live_rows;
};

// Positions among the candidates.
using MergeGroup = Vector<uint32_t>;

// No cluster is in two groups, and no group has more than `capacity` live rows.
Vector<MergeGroup> PlanMerges(const Schema& schema, std::span<const MergeCandidate> clusters,
                              size_t capacity);

}  // namespace acer
