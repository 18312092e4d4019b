#include "base/range_set.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace acer {
namespace {

TEST(RangeSet, ClosesTheNarrowestGapsFirst) {
    RangeSet set;
    for (const double point : {50, 1, 2, 20, 23, 2}) {
        set.Add({point, point});
    }
    EXPECT_EQ(set.Reduce().size(), 5);
    const std::span<const Range> three = set.Reduce(3);
    ASSERT_EQ(three.size(), 3);
    EXPECT_EQ(three[0].high, 2);
    EXPECT_EQ(three[1].low, 20);
    EXPECT_EQ(three[1].high, 23);
}

TEST(RangeSet, KeepsEachOfFewPointsHoweverOftenTheyCome) {
    RangeSet set;
    for (int i = 0; i < 10000; ++i) {
        const auto point = static_cast<double>(i * 7 % (i < 5000 ? 50 : 60));
        set.Add({point, point});
    }
    EXPECT_EQ(set.Reduce().size(), 60);
    set.Add({10, 11});
    EXPECT_EQ(set.Reduce().size(), 59);
    EXPECT_EQ(set.Reduce(2).size(), 2);
    set.Clear();
    set.Add({10, 10});
    EXPECT_EQ(set.Reduce().size(), 1);
}

TEST(RangeSet, CoversAllThatWasAdded) {
    std::mt19937 random(1);
    for (const int spread : {10, 5000, 1 << 30}) {
        RangeSet set;
        std::vector<Range> added;
        for (int i = 0; i < 10000; ++i) {
            const auto low = static_cast<double>(i % 2 == 0 ? random() % spread : i);
            set.Add(added.emplace_back(Range{low, low + static_cast<double>(random() % 2)}));
        }
        const std::span<const Range> kept = set.Reduce();
        EXPECT_LE(kept.size(), RangeSet::kMostRanges);
        for (const Range range : added) {
            const auto cover = std::ranges::lower_bound(kept, range.high, {}, &Range::high);
            ASSERT_TRUE(cover != kept.end() && cover->low <= range.low);
        }
    }
}

}  // namespace
}  // namespace acer
