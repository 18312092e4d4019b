// EventStream runs both phases of filtering (cluster_set.h, window_filter.h), and returns the surviving
// events by time, then TID. It ignores visibility. Tested against brute force in event_stream_test.cpp.
#pragma once

#include "cluster/filter/batch_planner.h"

namespace acer {

struct StreamPlan {
    // The variables whose events are returned, numbered like the ClusterSet's tests. Variables below 64 have
    // a bit in Event::variables.
    std::vector<int> wanted;
    Requirement required;
    std::optional<Window> window;
    bool look_earlier = false;
    bool look_later = false;
    bool skip_null_times = false;
    const Intervals* region = nullptr;   // if set, only events of these times are returned
    std::vector<int> partition_columns;  // a match's events have equal keys in each
    std::vector<int> columns;            // to decode
    BatchLimits limits;
};

// Sorts the parts of a requirement so that those with the fewest events expected come first.
Requirement RarestFirst(const Requirement& required, const ClusterSet& clusters);

struct Event {
    Key time;
    Tid tid;
    uint64_t variables;
    uint32_t cells;  // its row in the stream's cells()
};

class EventStream {
public:
    EventStream(ClusterSet& clusters, StreamPlan plan);

    // The next few events, or none at the end. Events that have the same time and heap block are never split
    // between two calls, nor are events whose times share the key of one long decimal (key.h).
    std::span<Event> Next();
    // These describe the events that Next() last returned. Timeless events are those whose time is null.
    const EventBatch& cells() const { return cells_; }
    bool timeless() const { return timeless_; }

    const PhaseCounts& counts(int variable) const { return variables_[variable].counts; }

private:
    struct Variable {
        Intervals covered;  // where `hits` are complete
        Vector<Hit> hits;
        PhaseCounts counts;
    };
    struct Survivor {
        Hit hit;
        uint64_t variables;

        bool operator<(const Survivor& other) const { return hit < other.hit; }
    };

    bool CanBeMet(const Requirement& required);
    bool NextBatch();
    void FilterBatch(const Batch& batch);
    std::span<const Hit> ReadHits(int variable, const Intervals& region, const Batch& batch);
    void FilterPartitions(const Batch& batch);
    void Decode(std::span<const Survivor> survivors, std::span<const int> columns, bool with_tids);

    ClusterSet& clusters_;
    StreamPlan plan_;
    std::vector<Variable> variables_;
    std::optional<BatchPlanner> planner_;  // none at the end
    bool timeless_ = false;

    Vector<Survivor> survivors_;
    size_t returned_ = 0;
    Vector<uint32_t> places_;  // for each cluster, where Decode() puts its next event; otherwise zero
    Vector<Event> events_;
    EventBatch cells_;
};

}  // namespace acer
