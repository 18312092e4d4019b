// One scan's view of the index at one moment, restricted to what its `tests` need: the stored clusters that
// their summaries do not rule out, and temporary clusters made of the buffered events that pass.
#pragma once

#include "cluster/filter/cluster_set.h"
#include "index/scan/buffered_clusters.h"
#include "index/storage/directory.h"

namespace acer {

class IndexView {
public:
    // Reads the metapage and the directory. The schema and the tests must outlive the view. However large the
    // buffer is, its events take about a quarter of `memory` at most.
    IndexView(Relation index, const Schema& schema, std::span<const KeyPredicate> tests, bool in_recovery,
              size_t memory = SIZE_MAX);
    IndexView(const IndexView&) = delete;
    IndexView& operator=(const IndexView&) = delete;

    // Adds the buffer, and may replace clusters() with a later state. Call it once.
    void ReadBuffer();

    ClusterSet& clusters() { return *clusters_; }
    const ClusterSet& clusters() const { return *clusters_; }
    // Call it before control leaves the scan.
    void ReleasePage() { pages_.Release(); }
    // Not needed after an error.
    void Close();

    // Whether VACUUM may have removed events that the view still has. If not, their TIDs have not been
    // reused, and whatever the visibility map said of them before this call is true.
    bool WasVacuumed();

    int64_t stored_clusters() const { return stored_clusters_; }
    int64_t clusters_read() const { return clusters_read_; }
    int64_t buffered_events() const { return buffered_events_; }

private:
    struct Extents {
        ExtentRef data;
        ExtentRef dead;
    };

    void ReadDirectory();
    ClusterSet::Sources Find(uint32_t cluster);
    bool TryReadBuffer();

    Relation index_;
    const Schema& schema_;
    std::span<const KeyPredicate> tests_;
    Meta meta_;
    PageReader pages_;
    Vector<Extents> extents_;             // of the stored clusters, which come first in clusters_
    BufferedClusters buffered_clusters_;  // the clusters after those
    size_t builder_memory_;
    std::unique_ptr<ClusterSet> clusters_;
    int64_t stored_clusters_ = 0;
    int64_t clusters_read_ = 0;  // of the stored ones
    int64_t buffered_events_ = 0;
    bool vacuumed_ = false;
};

}  // namespace acer
