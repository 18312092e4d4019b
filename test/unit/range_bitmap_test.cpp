#include "cluster/encoding/range_bitmap.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "cluster/encoding/key_list.h"

namespace acer {
namespace {

class RangeBitmapTest : public testing::TestWithParam<Kernel> {};

TEST_P(RangeBitmapTest, AgreesWithARowByRowLoop) {
    if (GetParam() > BestKernel()) {
        GTEST_SKIP() << "this processor has no AVX2";
    }
    std::mt19937_64 random(1);
    for (int width = 1; width <= 64; ++width) {
        const uint64_t mask = kMaxKey >> (64 - width);
        Vector<uint64_t> codes(1 + random() % 900);
        std::ranges::generate(codes, [&] { return random() & mask; });
        Bytes bytes;
        const uint32_t offset = WriteRangeBitmap(codes, width, bytes);
        MemorySource source(bytes);
        const RangeBitmap bitmap(source, offset, width);
        Vector<uint32_t> rows(codes.size());
        std::iota(rows.begin(), rows.end(), 0);
        ASSERT_EQ(bitmap.Get(rows, GetParam()), codes);

        // Bounds at and next to the codes, which are decided only by the last slice.
        const auto bound = [&] { return (codes[random() % codes.size()] + random() % 3 - 1) & mask; };
        for (const int count : {1, 1, 1, 1, 1, 1, 2, 5, 200}) {
            Intervals ranges;
            for (int i = 0; i < count; ++i) {
                const uint64_t one = random() % 4 == 0 && count == 1 ? 0 : bound();
                const uint64_t other = count > 2 ? one : random() % 4 == 0 ? mask : bound();
                ranges.push_back({std::min(one, other), std::max(one, other)});
            }
            ranges = Normalize(ranges);
            const auto first = static_cast<uint32_t>(random() % codes.size());
            Selection selection;
            SelectRows(selection, first, codes.size());
            bitmap.Filter(ranges, GetParam(), selection);

            std::vector<uint32_t> found;
            ForEachRow(selection, [&](uint32_t row) { found.push_back(row); });
            std::vector<uint32_t> expected;
            for (uint32_t row = first; row < codes.size(); ++row) {
                if (std::ranges::any_of(ranges,
                                        [&](KeyInterval range) { return range.Contains(codes[row]); })) {
                    expected.push_back(row);
                }
            }
            ASSERT_EQ(found, expected) << "width " << width << ", " << count << " ranges";
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Kernels, RangeBitmapTest, testing::Values(Kernel::kPortable, Kernel::kAvx2));

TEST(KeyList, EmptiesJustTheChunksThatLackTheCodes) {
    std::mt19937_64 random(2);
    for (const int width : {14, 20, 55}) {
        Vector<uint64_t> codes(width == 14 ? 4096 : 1 + random() % 50000 + 15000);
        // Some codes come in bursts, and some fill more than a frame of the list.
        for (size_t row = 0; row < codes.size(); ++row) {
            codes[row] = row % 100 == 0 ? 77 : row % 3 == 1 ? codes[row - 1] : random() >> (64 - width);
        }
        Bytes bytes(32);
        ASSERT_TRUE(WriteKeyList(codes, width, bytes));
        MemorySource source(bytes);
        const KeyList list(source, 32);
        EXPECT_TRUE(list.Lists(codes, width));

        for (int round = 0; round < 100; ++round) {
            const uint64_t code = codes[random() % codes.size()];
            const uint64_t greatest = kMaxKey >> (64 - width);
            const Intervals sought =
                Normalize({{code, std::min(code + round % 3, greatest)},
                           round % 2 == 0 ? KeyInterval{0, 0} : KeyInterval{greatest, greatest},
                           round % 5 == 0 ? KeyInterval{77, 77} : KeyInterval{78, 78}});
            Selection selection;
            SelectRows(selection, 0, codes.size());
            list.Narrow(sought, selection);
            std::vector<bool> has_code(selection.size());
            for (size_t row = 0; row < codes.size(); ++row) {
                has_code[row / kChunkRows] =
                    has_code[row / kChunkRows] || !Overlapping(sought, {codes[row], codes[row]}).empty();
            }
            for (const SelectedChunk& selected : selection) {
                ASSERT_EQ(!selected.empty(), has_code[selected.chunk]) << "width " << width;
            }
        }
        codes[1] ^= 1;
        EXPECT_FALSE(list.Lists(codes, width));
    }
}

TEST(KeyList, IsNotWrittenForCodesThatAreInMostChunks) {
    Vector<uint64_t> codes(65536);
    std::ranges::generate(codes, [row = 0]() mutable { return row++ % 300 * 100; });
    Bytes bytes;
    EXPECT_FALSE(WriteKeyList(codes, 15, bytes));
    EXPECT_TRUE(bytes.empty());
}

}  // namespace
}  // namespace acer
