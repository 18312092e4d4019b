// The clusters that may hold candidates for a query's variables, and the first phase of filtering them.
//
// A cluster is chosen by its synopsis, and opened only when something is read from it.
#pragma once

#include <memory>
#include <vector>

#include "cluster/cluster_reader.h"
#include "cluster/window_filter.h"

namespace acer {

class ClusterSet {
public:
    struct Cluster {
        Interval times;
        uint32_t rows = 0;
        bool timeless = false;
        bool was_read = false;
        Vector<uint8_t> may_pass;  // for each test
        std::unique_ptr<ByteSource> data;
        std::unique_ptr<ByteSource> dead;  // a row set, if there are dead rows
        std::unique_ptr<ClusterReader> reader;
        RowSet dead_rows;
    };

    // The schema and the tests must outlive the set.
    ClusterSet(const Schema& schema, std::span<const KeyPredicate> tests, Kernel kernel);

    bool IsRelevant(const Synopsis& synopsis) const;
    bool IsRelevant(const Cells& cells) const;
    void Add(const Synopsis& synopsis, std::unique_ptr<ByteSource> data, std::unique_ptr<ByteSource> dead);

    const Schema& schema() const { return schema_; }
    // The keys that the first column, and the time, can have in an event that passes a test. A null has key
    // zero.
    IntervalSpan first_keys() const { return first_keys_; }
    IntervalSpan times() const { return times_; }
    size_t tests() const { return tests_.size(); }
    uint32_t size() const { return static_cast<uint32_t>(clusters_.size()); }
    const Cluster& operator[](uint32_t cluster) const { return clusters_[cluster]; }
    // How many events the synopses expect to pass a test.
    double Expected(int test) const { return expected_[test]; }

    // A synopsis cannot tell how a cluster divides among rare types. This counts, in the first few such.
    void CountMixedClusters();

    ClusterReader& Open(uint32_t cluster);
    // Frees what Open() and reading have gathered.
    void Close(uint32_t cluster);

    // Appends, in order, the cluster's events that pass a test and lie in `region`. If `tids` is narrower
    // than all, the region must be a single time.
    void FindHits(int test, uint32_t cluster, IntervalSpan region, Interval tids, Vector<Hit>& hits);
    bool AnyPasses(int test);
    // The TIDs of all the cluster's events that pass a test. It leaves the cluster closed.
    Vector<Tid> PassingTids(int test, uint32_t cluster);

private:
    // These leave in selection_ the live rows that pass: of those that it has, or of the whole cluster.
    void Filter(int test, uint32_t cluster);
    void FilterWhole(int test, uint32_t cluster);

    const Schema& schema_;
    std::span<const KeyPredicate> tests_;
    Kernel kernel_;
    std::vector<double> expected_;
    std::vector<std::pair<uint32_t, std::vector<double>>> mixed_;  // each with its share of expected_
    Intervals first_keys_;
    Intervals times_;
    Vector<Cluster> clusters_;
    Selection selection_;
    Vector<uint32_t> rows_;
};

}  // namespace acer
