// ColumnStream returns the events that pass some tests as batches of columns, one cluster after another.
// Unlike EventStream it does not merge them by time, which is wasted work if they are then dealt to
// partitions. It ignores visibility. Tested against brute force in column_stream_test.cpp.
#pragma once

#include "cluster/filter/anchor_filter.h"
#include "cluster/filter/cluster_set.h"

namespace acer {

struct ColumnPlan {
    // The tests whose events are returned. Those below 64 have a bit in ColumnBatch::variables.
    std::vector<int> wanted;
    bool skip_null_times = false;
    std::vector<int> partition_columns;    // a match's events have equal keys in each
    const AnchorFilter* filter = nullptr;  // over those columns, in their order
    std::vector<int> columns;              // to decode
};

struct ColumnBatch {
    explicit ColumnBatch(const Schema& schema) : cells(schema) {}

    size_t size() const { return tids.size(); }
    // Drops all events but these, which are ascending.
    void Keep(std::span<const uint32_t> events);

    Vector<Tid> tids;
    Vector<uint64_t> variables;
    EventBatch cells;
};

class ColumnStream {
public:
    ColumnStream(ClusterSet& clusters, ColumnPlan plan);

    // Reads the stream to its end, and adds its events to the filter as those of the anchor.
    void AddAllTo(AnchorFilter& filter);
    // At least one event, or null at the end. The caller may change the batch, which is valid until the next
    // call.
    ColumnBatch* Next();

    const PhaseCounts& counts(int test) const { return counts_[test]; }

private:
    struct Passing {
        int test;
        Selection rows;
        bool has_all = false;  // of those that pass any test
    };

    bool OpenNextCluster();
    std::span<uint32_t> NextRows();
    void ReadPartitions(std::span<const uint32_t> rows, bool with_times);
    void MarkVariables(std::span<const uint32_t> rows);

    ClusterSet& clusters_;
    ColumnPlan plan_;
    std::vector<PhaseCounts> counts_;

    uint32_t next_cluster_ = 0;
    uint32_t cluster_ = 0;
    Vector<Passing> passing_;  // in that cluster
    Selection any_;            // their union
    size_t next_chunk_ = 0;

    Vector<uint32_t> rows_;
    Vector<uint64_t> partitions_;  // hashes
    Vector<Key> times_;
    ColumnBatch batch_;
};

}  // namespace acer
