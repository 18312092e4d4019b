#include "cluster/encoding/range_bitmap.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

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
        ASSERT_EQ(bitmap.Get(rows), codes);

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

}  // namespace
}  // namespace acer
