#include "cluster/encoding/intervals.h"

#include <gtest/gtest.h>

#include <random>

namespace acer {
namespace {

// The sets of these tests lie in 0..63, and so fit in a word.
uint64_t BitsOf(IntervalSpan set) {
    uint64_t bits = 0;
    for (size_t i = 0; i < set.size(); ++i) {
        EXPECT_TRUE(i == 0 || set[i - 1].high + 1 < set[i].low);
        for (Key key = set[i].low; key <= std::min<Key>(set[i].high, 63); ++key) {
            bits |= uint64_t{1} << key;
        }
    }
    return bits;
}

Intervals RandomSet(std::mt19937_64& random) {
    Intervals set;
    const bool is_fine = random() % 3 == 0;
    for (uint64_t count = random() % (is_fine ? 30 : 8); count > 0; --count) {
        const Key low = random() % 56;
        set.push_back({low, low + random() % (is_fine ? 2 : 8)});
    }
    return Normalize(set);
}

TEST(Intervals, AgreeWithBitwiseOperations) {
    std::mt19937_64 random(1);
    for (int round = 0; round < 2000; ++round) {
        const Intervals left = RandomSet(random);
        const Intervals right = RandomSet(random);
        ASSERT_EQ(BitsOf(Intersect(left, right)), BitsOf(left) & BitsOf(right));
        ASSERT_EQ(BitsOf(Unite(left, right)), BitsOf(left) | BitsOf(right));
        ASSERT_EQ(BitsOf(Complement(left)), ~BitsOf(left));
    }
}

TEST(Intervals, ReachBothEndsOfTheKeys) {
    const Intervals ends = {{0, 0}, {kMaxKey, kMaxKey}};
    EXPECT_EQ(Complement(ends), (Intervals{{1, kMaxKey - 1}}));
    EXPECT_EQ(Unite(ends, Complement(ends)), (Intervals{{0, kMaxKey}}));
    EXPECT_TRUE(Complement(Complement({})).empty());
}

TEST(Intervals, FirstWhereFindsTheBoundary) {
    EXPECT_EQ(FirstWhere({}, [](Key key) { return key >= 12345; }), 12345U);
    EXPECT_EQ(FirstWhere({}, [](Key key) { return key == kMaxKey; }), kMaxKey);
    EXPECT_EQ(FirstWhere({0, 9}, [](Key key) { return key > 9; }), std::nullopt);
}

}  // namespace
}  // namespace acer
