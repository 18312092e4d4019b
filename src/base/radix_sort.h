// A stable sort by an unsigned key, in time linear in the items and in the bits of their keys' range.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>

namespace acer {

// Sorts by the low `bits` of key_of(item). `spare` has room for as many items. Returns the one of the two
// arrays that holds the result. `poll` is called between passes.
template <typename Item, typename KeyOf, typename Poll>
Item* RadixSort(std::span<Item> items, Item* spare, int bits, KeyOf key_of, Poll poll) {
    constexpr int kMostBits = 11;
    // More buckets than items would cost more to clear than they save.
    const int widest = std::clamp(static_cast<int>(std::bit_width(items.size())), 4, kMostBits);
    const int passes = (bits + widest - 1) / widest;
    const int width = passes > 0 ? (bits + passes - 1) / passes : 0;
    const size_t buckets = size_t{1} << width;
    // NOLINTBEGIN(*-member-init): each pass clears those that it uses
    std::array<uint32_t, 1 << kMostBits> starts;
    std::array<uint32_t, 1 << kMostBits> counts;
    // NOLINTEND(*-member-init)
    std::fill_n(counts.begin(), buckets, 0);
    for (const Item& item : items) {
        ++counts[key_of(item) & (buckets - 1)];
    }
    for (int shift = 0; shift < bits; shift += width) {
        poll();
        std::exclusive_scan(counts.begin(), counts.begin() + buckets, starts.begin(), uint32_t{0});
        std::fill_n(counts.begin(), buckets, 0);
        // Each pass counts for the next.
#pragma GCC unroll 4
        for (const Item item : items) {
            const uint64_t digits = key_of(item) >> shift;
            spare[starts[digits & (buckets - 1)]++] = item;
            if (shift + width < bits) {
                ++counts[digits >> width & (buckets - 1)];
            }
        }
        spare = std::exchange(items, {spare, items.size()}).data();
    }
    return items.data();
}

}  // namespace acer
