// A stable sort by an unsigned key, in time linear in the items and in the bits of their keys' range.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>

namespace acer {

// Each item has a `key`, from `least` through `greatest`. `spare` has room for as many. Returns the one of
// the two arrays that holds the result. `poll` is called between passes.
template <typename Item, typename Poll>
Item* RadixSort(std::span<Item> items, Item* spare, uint64_t least, uint64_t greatest, Poll poll) {
    constexpr int kMostBits = 11;
    const int bits = static_cast<int>(std::bit_width(greatest - least));
    // More buckets than items would cost more to clear than they save.
    const int widest = std::clamp(static_cast<int>(std::bit_width(items.size())), 4, kMostBits);
    const int passes = (bits + widest - 1) / widest;
    const int width = passes > 0 ? (bits + passes - 1) / passes : 0;
    const size_t buckets = size_t{1} << width;
    std::array<uint32_t, 1 << kMostBits>
        starts;  // NOLINT(*-member-init): each pass clears those that it uses
    for (int shift = 0; shift < bits; shift += width) {
        poll();
        const auto bucket_of = [=](const Item& item) { return (item.key - least) >> shift & (buckets - 1); };
        std::fill_n(starts.begin(), buckets, 0);
#pragma GCC unroll 4
        for (const Item& item : items) {
            ++starts[bucket_of(item)];
        }
        for (uint32_t bucket = 0, start = 0; bucket < buckets; ++bucket) {
            start += std::exchange(starts[bucket], start);
        }
#pragma GCC unroll 4
        for (const Item& item : items) {
            spare[starts[bucket_of(item)]++] = item;
        }
        spare = std::exchange(items, {spare, items.size()}).data();
    }
    return items.data();
}

}  // namespace acer
