// Carries the second phase into PARTITION BY: an event is of use only if each required variable has an
// event of the same partition within a window of it. Partitions are known by hash, so the filter can err
// only by keeping an event. Tested against brute force in partition_filter_test.cpp.
#pragma once

#include "base/requirement.h"
#include "cluster/filter/window_filter.h"

namespace acer {

struct PartitionedEvent {
    Key time;
    uint64_t variables;
    uint32_t partition;
    uint32_t number;  // the caller's
};

struct PartitionFilter {
    // `events` are in order of time, and stay so.
    void Apply(const Requirement& required, Vector<PartitionedEvent>& events) const;

    const Window& window;
    Interval times;  // only the events strictly inside are sure to be all there
    bool look_earlier = false;
    bool look_later = false;
};

}  // namespace acer
