// PartitionFilter extends the window filter to PARTITION BY: an event is kept only if each required variable
// has an event of the same partition within a window of it. Partitions are compared by hash, so the filter
// can err only by keeping an event. Tested against brute force in partition_filter_test.cpp.
#pragma once

#include "base/requirement.h"
#include "cluster/filter/window_filter.h"

namespace acer {

// Adds one column's key to the hash of an event's partition, which starts at zero. The high bits are the
// best.
inline uint64_t HashPartition(uint64_t hash, Key key) {
    return (std::rotl(hash, 32) ^ key) * 0x9e3779b97f4a7c15;
}

struct PartitionedEvent {
    Key time;
    uint64_t variables;
    uint32_t partition;
    uint32_t number;  // for the caller to identify the event by
};

struct PartitionFilter {
    // `events` are in order of time, and stay so.
    void Apply(const Requirement& required, Vector<PartitionedEvent>& events) const;

    const Window& window;
    KeyInterval times;  // the batch; events at or beyond its ends may be missing from `events`
    bool look_earlier = false;
    bool look_later = false;
};

}  // namespace acer
