#include "cluster/filter/cluster_set.h"

#include <numeric>

namespace acer {
namespace {

constexpr size_t kMostCounted = 4;

Intervals PassingKeys(const KeyPredicate& test, int column) {
    const bool is_any = test.kind == KeyPredicate::Kind::kAny;
    if (is_any || test.kind == KeyPredicate::Kind::kAll) {
        Intervals keys = is_any ? Intervals{} : Intervals{KeyInterval{}};
        for (const KeyPredicate& part : test.parts) {
            keys =
                is_any ? Unite(keys, PassingKeys(part, column)) : Intersect(keys, PassingKeys(part, column));
        }
        return keys;
    }
    if (test.column != column || test.negated) {
        return {KeyInterval{}};
    }
    return test.kind == KeyPredicate::Kind::kNull ? Intervals{{0, 0}} : test.keys;
}

}  // namespace

ClusterSet::ClusterSet(const Schema& schema, std::span<const KeyPredicate> tests, Kernel kernel, Finder find)
    : schema_(schema), tests_(tests), kernel_(kernel), find_(std::move(find)), expected_(tests.size()) {
    for (const KeyPredicate& test : tests) {
        first_keys_ = Unite(first_keys_, PassingKeys(test, 0));
        times_ = Unite(times_, PassingKeys(test, schema.time_column()));
    }
}

bool ClusterSet::IsRelevant(const Summary& summary) const {
    return std::ranges::any_of(
        tests_, [&](const KeyPredicate& test) { return test.Selectivity(schema_, summary) > 0; });
}

bool ClusterSet::IsRelevant(const Cells& cells) const {
    // Most events are of a type that no test names.
    if (Overlapping(first_keys_, {cells[0].key, cells[0].key}).empty()) {
        return false;
    }
    return std::ranges::any_of(tests_, [&](const KeyPredicate& test) { return test.Passes(cells); });
}

void ClusterSet::Reserve(size_t clusters) {
    clusters_.reserve(clusters);
    opened_.reserve(clusters);
}

void ClusterSet::Add(const Summary& summary) {
    Cluster& cluster = clusters_.emplace_back();
    cluster.times = summary.keys[schema_.time_column()];
    cluster.rows = static_cast<uint32_t>(summary.rows);
    cluster.timeless = !summary.HasValues(schema_.time_column());
    opened_.emplace_back();
    std::vector<double> guesses(tests_.size());
    for (size_t test = 0; test < tests_.size(); ++test) {
        const double share = tests_[test].Selectivity(schema_, summary);
        may_pass_.push_back(share > 0);
        guesses[test] = share * cluster.rows;
        expected_[test] += guesses[test];
    }
    expected_of_any_ += std::min<double>(cluster.rows, std::reduce(guesses.begin(), guesses.end()));
    bounds_.Include(summary);
    if (schema_.has_type && summary.keys[0].low != summary.keys[0].high && mixed_.size() < kMostCounted) {
        mixed_.emplace_back(size() - 1, std::move(guesses));
    }
}

void ClusterSet::CountMixedClusters() {
    for (const auto& [cluster, guesses] : mixed_) {
        for (size_t test = 0; test < tests_.size(); ++test) {
            if (guesses[test] > 0) {
                FilterWhole(static_cast<int>(test), cluster);
                expected_[test] -= guesses[test];
                ForEachRow(selection_, [&](uint32_t) { ++expected_[test]; });
            }
        }
        Close(cluster);
    }
    mixed_.clear();
}

ClusterSet::Opened::Opened(const Schema& schema, Sources sources, uint32_t rows)
    : data(std::move(sources.data)),
      dead_rows(sources.dead ? RowSet(*sources.dead, {0, static_cast<uint32_t>(sources.dead->size())}, rows)
                             : RowSet()),
      reader(schema, *data) {
    CheckStored(reader.rows() == rows, "A cluster disagrees with its summary.");
}

ClusterReader& ClusterSet::Open(uint32_t cluster) {
    if (!opened_[cluster]) {
        opened_[cluster] = std::make_unique<Opened>(schema_, find_(cluster), clusters_[cluster].rows);
        clusters_[cluster].was_read = true;
    }
    return opened_[cluster]->reader;
}

void ClusterSet::Filter(int test, uint32_t cluster) {
    ClusterReader& reader = Open(cluster);
    opened_[cluster]->dead_rows.RemoveFrom(selection_);
    reader.Filter(tests_[test], kernel_, selection_);
}

const Selection& ClusterSet::FilterWhole(int test, uint32_t cluster) {
    selection_.clear();
    SelectRows(selection_, 0, clusters_[cluster].rows);
    Filter(test, cluster);
    return selection_;
}

void ClusterSet::FindHits(int test, uint32_t cluster, IntervalSpan region, KeyInterval tids,
                          Vector<Hit>& hits) {
    if (!MayPass(test, cluster)) {
        return;
    }
    region = Overlapping(region, clusters_[cluster].times);
    if (region.empty()) {
        return;
    }
    host::PollInterrupts();
    ClusterReader& reader = Open(cluster);
    selection_.clear();
    if (tids == KeyInterval{}) {
        reader.SelectFrames(region, selection_);
    } else {
        const Key time = region.front().low;
        ACER_ASSERT(region.back().high == time);
        SelectRows(selection_, reader.RowsBefore(time, tids.low), reader.RowsBefore(time, tids.high + 1));
    }
    Filter(test, cluster);

    const std::span<const uint32_t> rows = ListRows(selection_, rows_);
    if (rows.empty()) {
        return;
    }
    const Vector<Key> times = reader.TimesAt(rows);
    IntervalCursor cursor(region);
    for (size_t i = 0; i < rows.size(); ++i) {
        if (cursor.Contains(times[i])) {
            hits.push_back({times[i], cluster, rows[i]});
        }
    }
}

bool ClusterSet::AnyPasses(int test) {
    for (uint32_t cluster = 0; cluster < size(); ++cluster) {
        if (!MayPass(test, cluster)) {
            continue;
        }
        host::PollInterrupts();
        FilterWhole(test, cluster);
        Close(cluster);
        if (!std::ranges::all_of(selection_, &SelectedChunk::empty)) {
            return true;
        }
    }
    return false;
}

Vector<Tid> ClusterSet::PassingTids(int test, uint32_t cluster) {
    FilterWhole(test, cluster);
    std::erase_if(selection_, std::mem_fn(&SelectedChunk::empty));
    const std::span<const uint32_t> rows = ListRows(selection_, rows_);
    Vector<Tid> tids = rows.empty() ? Vector<Tid>() : Open(cluster).TidsAt(rows);
    Close(cluster);
    return tids;
}

}  // namespace acer
