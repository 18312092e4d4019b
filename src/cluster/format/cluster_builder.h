// ClusterBuilder turns a stream of events into clusters, within a memory budget.
//
// When the budget is spent the commonest types are written, and the others stay to gather more rows.
// Types too rare for a cluster of their own share one with their neighbours in key order, so that the
// summary still tells where each is.
#pragma once

#include <functional>

#include "cluster/format/cluster_format.h"

namespace acer {

// No cluster is larger, whatever its columns hold.
inline constexpr size_t kMaxClusterBytes = size_t{12} << 20;
// A type with fewer than kOwnClusterRows shares a cluster, which is closed once it has kSharedClusterRows.
inline constexpr size_t kOwnClusterRows = 1024;
inline constexpr size_t kSharedClusterRows = 16384;

// How many events of one type are sure to fit a cluster, however long their strings.
size_t AssuredClusterRows(const Schema& schema);

class ClusterBuilder {
public:
    using Sink = std::function<void(std::span<const uint8_t> cluster, Summary summary)>;

    ClusterBuilder(const Schema& schema, size_t memory, Sink sink, Codec codec = Codec::kFixedWidth);

    // The most events that the builder sorts together. Long strings can make it flush sooner.
    size_t capacity() const { return max_rows_ - 1; }

    void Add(Tid tid, const Cells& cells);
    // Writes all events that are left.
    void Finish() { Flush(true); }

private:
    // The events of one type, either with times or without.
    struct Group {
        bool timeless;
        Key type;
        std::span<uint32_t> rows;
    };

    Vector<Group> GroupByType(Vector<uint32_t>& order) const;
    void Flush(bool everything);
    void WriteClusters(std::span<uint32_t> rows);

    EventBatch batch_;
    size_t batch_memory_;
    size_t row_size_;
    size_t max_rows_;
    Sink sink_;
    Codec codec_;
    Bytes encoded_;
};

}  // namespace acer
