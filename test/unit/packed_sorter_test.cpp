// Compares PackedSorter with std::sort, on rows whose leading bits are even, skewed or all alike.
#include "base/packed_sorter.h"

#include <gtest/gtest.h>

#include <random>

namespace acer {
namespace {

constexpr size_t kLittleMemory = 64 << 10;
constexpr size_t kMuchMemory = 64 << 20;

using Rows = std::vector<std::vector<uint64_t>>;
using WordMaker = uint64_t (*)(uint64_t random, size_t word);

struct Outcome {
    std::vector<Rows> spans;
    int64_t spilled_bytes;
};

Rows MakeRows(size_t count, size_t words, WordMaker make) {
    std::mt19937_64 random(count);
    Rows rows(count, std::vector<uint64_t>(words));
    for (std::vector<uint64_t>& row : rows) {
        for (size_t word = 0; word < words; ++word) {
            row[word] = make(random(), word);
        }
    }
    return rows;
}

Outcome SortAndCheck(Rows rows, const PackedSorter::Plan& plan) {
    PackedSorter sorter(plan);
    for (const std::vector<uint64_t>& row : rows) {
        sorter.Add(row);
    }
    Outcome outcome{};
    Rows sorted;
    for (std::span<uint64_t> words = sorter.Next(); !words.empty(); words = sorter.Next()) {
        Rows& span = outcome.spans.emplace_back();
        for (; !words.empty(); words = words.subspan(plan.words)) {
            span.emplace_back(words.data(), words.data() + plan.words);
        }
        std::ranges::copy(span, std::back_inserter(sorted));
    }
    outcome.spilled_bytes = sorter.spilled_bytes();
    sorter.Close();
    std::ranges::sort(rows);
    EXPECT_TRUE(sorted == rows) << rows.size() << " rows of " << plan.words << " words";
    return outcome;
}

class PackedSorterTest : public testing::TestWithParam<WordMaker> {};

TEST_P(PackedSorterTest, SortsInMemory) {
    for (const size_t words : {1, 2, 3, 5}) {
        for (const size_t count : {0, 1, 17, 1000, 20000}) {
            const PackedSorter::Plan plan{words, RowPrefix(64 * words), kMuchMemory,
                                          static_cast<double>(count)};
            EXPECT_EQ(SortAndCheck(MakeRows(count, words, GetParam()), plan).spilled_bytes, 0);
        }
    }
}

TEST_P(PackedSorterTest, SpillsAndDealsAgainIfThereAreMoreRowsThanExpected) {
    EXPECT_GT(
        SortAndCheck(MakeRows(40000, 3, GetParam()), {3, RowPrefix(192), kLittleMemory, 1}).spilled_bytes, 0);
}

INSTANTIATE_TEST_SUITE_P(
    Spreads, PackedSorterTest,
    testing::Values([](uint64_t random, size_t) { return random; },
                    [](uint64_t random, size_t) { return random >> random % 64; },
                    [](uint64_t random, size_t) { return random & 0x8000'0001'0000'0003; },
                    [](uint64_t random, size_t word) -> uint64_t { return word < 2 ? 7 : random % 1000; },
                    [](uint64_t, size_t) { return UINT64_MAX; }));

TEST(PackedSorter, NeverPartsRowsThatAgreeInThePrefix) {
    const RowPrefix together(70);
    const Rows rows = MakeRows(40000, 2, [](uint64_t random, size_t word) { return word == 0 ? 5 : random; });
    const std::vector<Rows> spans = SortAndCheck(rows, {2, together, kLittleMemory, 40000}).spans;
    ASSERT_GT(spans.size(), 1);
    for (size_t next = 1; next < spans.size(); ++next) {
        EXPECT_FALSE(together.IsEqualIn(spans[next - 1].back().data(), spans[next].front().data()));
    }
}

TEST(PackedSorter, GivesALongGroupInSpansOfItsOwn) {
    PackedSorter sorter({2, RowPrefix(64), kLittleMemory, 40000});
    for (uint64_t number = 0; number < 40000; ++number) {
        sorter.Add(std::array<uint64_t, 2>{number % 4 == 0 ? number : 20001, number});
    }
    size_t in_group = 0;
    for (bool was_amid = false;; was_amid = sorter.is_amid_group()) {
        const std::span<const uint64_t> words = sorter.Next();
        if (words.empty()) {
            break;
        }
        EXPECT_LE(words.size_bytes(), kLittleMemory);
        for (size_t word = 0; word < words.size(); word += 2) {
            ASSERT_EQ(words[word] == 20001, was_amid || sorter.is_amid_group());
            in_group += words[word] == 20001 ? 1 : 0;
        }
    }
    EXPECT_EQ(in_group, 30000);
    sorter.Close();
}

TEST(PackedSorter, PartsEqualRowsIfThereIsNoPrefix) {
    const Rows rows = MakeRows(40000, 1, [](uint64_t random, size_t) { return random % 2; });
    for (const Rows& span : SortAndCheck(rows, {1, std::nullopt, kLittleMemory, 40000}).spans) {
        EXPECT_LE(span.size() * sizeof(uint64_t), kLittleMemory);
    }
}

}  // namespace
}  // namespace acer
