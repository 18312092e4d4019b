// ClusterSet holds the clusters that a scan may need, and runs the first phase of filtering: finding the
// events that pass one pattern variable's own quals (its "test").
//
// A cluster is chosen by its summary, and opened only when something is read from it. A closed one takes a
// few words, so a scan's memory follows the clusters that it has open and not those that it has passed.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "cluster/filter/window_filter.h"
#include "cluster/format/cluster_reader.h"

namespace acer {

// Of one variable's events.
struct PhaseCounts {
    int64_t first_phase = 0;   // those that passed its test, in the windows that were open at its turn
    int64_t second_phase = 0;  // those of them that were left at the end
};

class ClusterSet {
public:
    struct Cluster {
        KeyInterval times;
        uint32_t rows = 0;
        bool timeless = false;
        bool was_read = false;  // set once it has been opened
    };
    struct Sources {
        std::unique_ptr<ByteSource> data;
        std::unique_ptr<ByteSource> dead;  // a row set, if there are dead rows
    };
    // Clusters are numbered in the order in which they were added.
    using Finder = std::function<Sources(uint32_t cluster)>;

    // The schema and the tests must outlive the set.
    ClusterSet(const Schema& schema, std::span<const KeyPredicate> tests, Kernel kernel, Finder find);

    bool IsRelevant(const Summary& summary) const;
    bool IsRelevant(const Cells& cells) const;
    void Reserve(size_t clusters);
    void Add(const Summary& summary);

    const Schema& schema() const { return schema_; }
    // The keys that the first column, and the time, can have in an event that passes a test. A null has key
    // zero.
    IntervalSpan first_keys() const { return first_keys_; }
    IntervalSpan times() const { return times_; }
    size_t tests() const { return tests_.size(); }
    uint32_t size() const { return static_cast<uint32_t>(clusters_.size()); }
    const Cluster& operator[](uint32_t cluster) const { return clusters_[cluster]; }
    bool MayPass(int test, uint32_t cluster) const { return may_pass_[cluster * tests() + test]; }
    // How many events the summaries expect to pass a test.
    double Expected(int test) const { return expected_[test]; }
    double expected_of_any() const { return expected_of_any_; }
    // Of all the clusters together.
    const Summary& bounds() const { return bounds_; }

    // Replaces the estimates for the first few clusters of mixed types by exact counts, because a summary
    // cannot tell how many rows each type has.
    void CountMixedClusters();

    ClusterReader& Open(uint32_t cluster);
    // Frees what Open() and reading have gathered.
    void Close(uint32_t cluster) { opened_[cluster].reset(); }

    // Appends, in order, the cluster's events that pass a test and lie in `region`. If `tids` is narrower
    // than all, the region must be a single time.
    void FindHits(int test, uint32_t cluster, IntervalSpan region, KeyInterval tids, Vector<Hit>& hits);
    // The cluster's live rows that pass, with an entry for each of its chunks. Valid until the next call.
    const Selection& FilterWhole(int test, uint32_t cluster);
    bool AnyPasses(int test);
    // The TIDs of all the cluster's events that pass a test. It leaves the cluster closed.
    Vector<Tid> PassingTids(int test, uint32_t cluster);

private:
    struct Opened {
        Opened(const Schema& schema, Sources sources, uint32_t rows);

        std::unique_ptr<ByteSource> data;
        RowSet dead_rows;
        ClusterReader reader;
    };

    // Keeps in selection_ the live rows that pass.
    void Filter(int test, uint32_t cluster);

    const Schema& schema_;
    std::span<const KeyPredicate> tests_;
    Kernel kernel_;
    Finder find_;
    std::vector<double> expected_;
    double expected_of_any_ = 0;
    Summary bounds_;
    std::vector<std::pair<uint32_t, std::vector<double>>> mixed_;  // each with its share of expected_
    Intervals first_keys_;
    Intervals times_;
    Vector<Cluster> clusters_;
    Vector<bool> may_pass_;                   // for each cluster, for each test
    Vector<std::unique_ptr<Opened>> opened_;  // null for a closed cluster
    Selection selection_;
    Vector<uint32_t> rows_;
};

}  // namespace acer
