// BatchPlanner cuts time into batches with a bounded number of events, so that filtering needs bounded
// memory. It opens clusters to count events only where their summaries do not suffice.
//
// The first batches are small, so that a query that wants few rows reads few clusters.
#pragma once

#include <optional>

#include "cluster/filter/cluster_set.h"

namespace acer {

struct BatchLimits {
    size_t first_events = size_t{1} << 15;
    size_t usual_events = size_t{1} << 19;
    size_t most_events = size_t{1} << 20;
    // The window filter is skipped for a batch that holds more events than this once widened by the window.
    size_t most_widened_events = size_t{1} << 21;
    // A single time with too many events (a "crowded" time) is read this many heap blocks at a time.
    size_t blocks_at_once = 1024;

    // The defaults, or less if a batch could then take much over half of `memory`.
    static BatchLimits Within(size_t memory);
};

struct Batch {
    KeyInterval times;
    KeyInterval tids;                    // all, unless `times` is one crowded time
    std::optional<KeyInterval> widened;  // if the window filter is to run: the times that it needs
};

class BatchPlanner {
public:
    // Plans either the clusters with times, or those without.
    BatchPlanner(ClusterSet& clusters, bool timeless, std::optional<Window> window, BatchLimits limits);

    std::optional<Batch> Next();
    // The clusters that the last batch may touch.
    const Vector<uint32_t>& live() const { return live_; }

private:
    KeyInterval Widen(KeyInterval times) const;
    Key EndBySummaries();
    void UpdateLive(KeyInterval times);
    size_t MostEvents(KeyInterval times) const;
    size_t CountEvents(KeyInterval times);
    std::optional<Key> TimeAfterEvents(KeyInterval times, size_t events);
    std::optional<Tid> FirstTid(Key time, Tid from);
    void AdvancePast(Key time);

    ClusterSet& clusters_;
    bool timeless_;
    std::optional<Window> window_;
    BatchLimits limits_;
    size_t budget_;

    Vector<uint32_t> by_start_;
    size_t started_ = 0;   // of by_start_: those that start no later than from_
    size_t admitted_ = 0;  // of by_start_: those that are or were live
    Vector<uint32_t> live_;
    Key from_ = 0;
    std::optional<Tid> from_tid_;  // within a crowded time
    bool done_ = false;
};

}  // namespace acer
