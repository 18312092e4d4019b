#include "cluster/filter/anchor_filter.h"

namespace acer {
namespace {

// A reach covers two to four stretches.
constexpr int kStretchesPerReachBits = 2;
constexpr double kBitsPerBitSet = 8;
constexpr double kFewestBits = 0x1p16;
// More would not stay in the processor's caches.
constexpr double kMostBits = 0x1p27;

}  // namespace

AnchorFilter::AnchorFilter(std::optional<Reach> reach, double expected_anchors, size_t memory)
    : reach_(reach) {
    double bits_set = expected_anchors;
    if (reach) {
        const auto reach_bits = static_cast<int>(std::bit_width(std::max(reach->before, reach->after)));
        stretch_bits_ = std::max(reach_bits - kStretchesPerReachBits, 0);
        bits_set *=
            static_cast<double>((reach->before >> stretch_bits_) + (reach->after >> stretch_bits_) + 1);
    }
    const double most = std::clamp(8.0 * static_cast<double>(memory), kFewestBits, kMostBits);
    const double wanted = std::clamp(2 * kBitsPerBitSet * bits_set, kFewestBits, most);
    last_bit_ = std::bit_floor(static_cast<uint64_t>(wanted)) - 1;
    words_.resize(last_bit_ / 64 + 1);
}

void AnchorFilter::Add(std::span<const uint64_t> partitions, std::span<const Key> times) {
    const Reach reach = reach_.value_or(Reach{0, 0});
    for (size_t i = 0; i < partitions.size(); ++i) {
        const Key time = reach_ ? times[i] : 0;
        const uint64_t first = (time - std::min(time, reach.before)) >> stretch_bits_;
        const uint64_t last = (time + std::min(kMaxKey - time, reach.after)) >> stretch_bits_;
        const uint64_t run = (uint64_t{2} << (last - first)) - 1;
        const uint64_t bit = BitOf(partitions[i], first) & last_bit_;
        words_[bit / 64] |= run << bit % 64;
        words_[((bit + 64) & last_bit_) / 64] |= run >> 1 >> (63 - bit % 64);
    }
}

size_t AnchorFilter::Keep(std::span<const uint64_t> partitions, std::span<const Key> times,
                          std::span<uint32_t> rows) const {
    // The bits are read in a loop of their own, in which no read waits for another.
    RawVector<uint64_t> words(rows.size());
    const uint64_t* __restrict bits = words_.data();
    const uint64_t last_bit = last_bit_;
    const int stretch_bits = stretch_bits_;
    const bool reads_time = reach_.has_value();
    for (size_t i = 0; i < rows.size(); ++i) {
        const uint64_t bit = BitOf(partitions[i], reads_time ? times[i] >> stretch_bits : 0) & last_bit;
        words[i] = bits[bit / 64] >> bit % 64;
    }
    size_t kept = 0;
    for (size_t i = 0; i < rows.size(); ++i) {
        rows[kept] = rows[i];
        kept += words[i] & 1;
    }
    return kept;
}

}  // namespace acer
