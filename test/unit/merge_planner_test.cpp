// Which clusters VACUUM merges, and which it leaves alone.
#include "cluster/format/merge_planner.h"

#include <gtest/gtest.h>

namespace acer {
namespace {

using Groups = std::vector<std::vector<uint32_t>>;

struct Cluster {
    KeyInterval types;
    KeyInterval times;
    uint64_t rows;
};

Groups Plan(const std::vector<Cluster>& clusters, size_t capacity = 1000000) {
    std::vector<Summary> summaries;
    std::vector<MergeCandidate> candidates;
    summaries.reserve(clusters.size());
    for (const auto& [types, times, rows] : clusters) {
        summaries.push_back({rows, 0, 3, {types, times}, {}});
        candidates.push_back({&summaries.back(), rows});
    }
    const Schema schema{.columns = 2, .kinds = {KeyKind::kInteger, KeyKind::kInteger}};
    Groups groups;
    for (const MergeGroup& group : PlanMerges(schema, candidates, capacity)) {
        std::ranges::sort(groups.emplace_back(group.begin(), group.end()));
    }
    return groups;
}

TEST(MergePlanner, LeavesATidyIndexAlone) {
    EXPECT_EQ(Plan({{{1, 1}, {0, 9}, 60000}, {{1, 1}, {9, 20}, 60000}, {{2, 2}, {0, 20}, 2000}}), Groups{});
    EXPECT_EQ(Plan({{{1, 1}, {5, 5}, 60000}, {{1, 1}, {5, 5}, 60000}}), Groups{});
}

TEST(MergePlanner, MergesSmallClustersOfOneTypeAndLikeSize) {
    EXPECT_EQ(Plan({{{1, 1}, {0, 9}, 30000},
                    {{1, 1}, {10, 19}, 2000},
                    {{2, 2}, {10, 19}, 2000},
                    {{1, 1}, {20, 29}, 2000}}),
              (Groups{{1, 3}}));
}

TEST(MergePlanner, MergesWideClustersWithoutTheNarrowOnesThatTheySpan) {
    EXPECT_EQ(Plan({{{1, 1}, {0, 900}, 60000}, {{1, 1}, {500, 510}, 60000}, {{1, 1}, {0, 999}, 60000}}),
              (Groups{{0, 2}}));
}

TEST(MergePlanner, RewritesNoLargeClusterForAFewLateEvents) {
    EXPECT_EQ(Plan({{{1, 1}, {0, 900}, 60000}, {{1, 1}, {0, 999}, 2000}}), Groups{});
}

TEST(MergePlanner, MergesSharedClustersThatOverlapInType) {
    EXPECT_EQ(Plan({{{0, 500}, {0, 9}, 16384}, {{501, 999}, {0, 9}, 16384}, {{0, 490}, {10, 19}, 16384}}),
              (Groups{{0, 2}}));
}

TEST(MergePlanner, KeepsEachGroupWithinMemory) {
    EXPECT_EQ(Plan(std::vector<Cluster>(5, {{1, 1}, {0, 99}, 60000}), 130000), (Groups{{0, 1}, {2, 3}}));
}

}  // namespace
}  // namespace acer
