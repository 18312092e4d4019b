// Compares what a ColumnStream returns, with an AnchorFilter and without, with a loop over the events.
#include "cluster/filter/column_stream.h"

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "random_clusters.h"

namespace acer::random_clusters {
namespace {

constexpr int kPartitionColumn = 2;

// Checks that the events are candidates, come once and have the right cells, and returns their TIDs.
std::set<Tid> ReadColumns(const Table& table, std::span<const KeyPredicate> tests, ClusterSet& set,
                          const AnchorFilter* filter) {
    std::map<Tid, const Table::Row*> rows;
    for (const Table::Row& row : table.rows) {
        rows[row.tid] = &row;
    }
    ColumnStream stream(set, {{0, 1}, false, {kPartitionColumn}, filter, {0, 1, 2, 3}});
    std::set<Tid> tids;
    while (const ColumnBatch* batch = stream.Next()) {
        for (size_t event = 0; event < batch->size(); ++event) {
            const Table::Row& row = *rows.at(batch->tids[event]);
            bool same = batch->variables[event] == VariablesOf(row, tests) && batch->variables[event] != 0;
            for (int column = 0; column < kSchema.columns; ++column) {
                const Cell found = batch->cells.cell(column, event);
                const Cell& stored = row.cells[column];
                same = same && found.key == stored.key && found.tag == stored.tag &&
                       found.string == stored.string;
            }
            EXPECT_TRUE(same && tids.insert(row.tid).second) << "TID " << row.tid;
        }
    }
    return tids;
}

AnchorFilter FilterByFirstTest(ClusterSet& set, std::optional<AnchorFilter::Reach> reach) {
    AnchorFilter filter(reach, set.Expected(0), kMemory);
    ColumnStream(set, {{0}, reach.has_value(), {kPartitionColumn}, nullptr, {}}).AddAllTo(filter);
    return filter;
}

class ColumnStreamTest : public testing::TestWithParam<Shape> {};

TEST_P(ColumnStreamTest, ReturnsEveryCandidate) {
    std::mt19937_64 random(1);
    const Table table(GetParam(), random);
    for (int round = 0; round < 6; ++round) {
        const std::array tests = {RandomTest(random), round == 0 ? KeyPredicate() : RandomTest(random)};
        ClusterSet set = table.MakeSet(tests);
        ASSERT_EQ(std::ssize(ReadColumns(table, tests, set, nullptr)),
                  std::ranges::count_if(table.rows,
                                        [&](const Table::Row& row) { return VariablesOf(row, tests) != 0; }));
    }
}

TEST_P(ColumnStreamTest, KeepsEveryEventInReachOfAnAnchor) {
    std::mt19937_64 random(2);
    const Table table(GetParam(), random);
    for (const AnchorFilter::Reach reach :
         {AnchorFilter::Reach{0, 0}, {0, 3}, {255, 0}, {256, 256}, {kMaxKey, kMaxKey}}) {
        const std::array tests = {RandomTest(random), RandomTest(random)};
        ClusterSet set = table.MakeSet(tests);
        const AnchorFilter filter = FilterByFirstTest(set, reach);
        const std::set<Tid> found = ReadColumns(table, tests, set, &filter);

        std::map<Key, std::set<Key>> anchors;  // their times, by partition
        for (const Table::Row& row : table.rows) {
            if ((VariablesOf(row, tests) & 1) != 0 && !row.cells[1].is_null()) {
                anchors[row.cells[kPartitionColumn].key].insert(row.time());
            }
        }
        for (const Table::Row& row : table.rows) {
            const std::set<Key>& times = anchors[row.cells[kPartitionColumn].key];
            const auto anchor = times.lower_bound(row.time() - std::min(row.time(), reach.after));
            const bool is_near =
                anchor != times.end() && (*anchor <= row.time() || *anchor - row.time() <= reach.before);
            if (VariablesOf(row, tests) != 0 && (is_near || row.cells[1].is_null())) {
                ASSERT_TRUE(found.contains(row.tid)) << "reach " << reach.before << ", time " << row.time();
            }
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Shapes, ColumnStreamTest,
                         testing::Values(Shape{1, 1, 1, true}, Shape{12000, 3, 30000, true},
                                         Shape{8000, 4, 10000, false}, Shape{8000, 5000, 3, true}));

TEST(ColumnStream, WithoutAReachKeepsJustTheAnchorsPartitions) {
    std::mt19937_64 random(3);
    const Table table({5000, 2, 5000, true}, random);
    const std::array tests = {KeyPredicate::Keys(kPartitionColumn, {{7, 8}}), KeyPredicate()};
    ClusterSet set = table.MakeSet(tests);
    const AnchorFilter filter = FilterByFirstTest(set, std::nullopt);
    EXPECT_EQ(std::ssize(ReadColumns(table, tests, set, &filter)),
              std::ranges::count_if(table.rows,
                                    [&](const Table::Row& row) { return VariablesOf(row, tests) == 3; }));
}

}  // namespace
}  // namespace acer::random_clusters
