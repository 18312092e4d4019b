// AnchorFilter is the second phase of filtering for a scan by columns. The anchor is a variable that every
// match has, so an event matters only if the anchor has one in the same partition, and near it in time.
//
// It is a Bloom filter with one hash function, over pairs of a partition and a stretch of time, and so can
// err only by keeping an event. Tested against brute force in column_stream_test.cpp.
#pragma once

#include <optional>

#include "cluster/encoding/intervals.h"

namespace acer {

class AnchorFilter {
public:
    // How far before and after an event of the anchor a row of its match can lie, in keys of integer times.
    struct Reach {
        uint64_t before;
        uint64_t after;
    };

    // Without a `reach`, whole partitions are kept or dropped. The bits take at most `memory` bytes, or 8 kB.
    AnchorFilter(std::optional<Reach> reach, double expected_anchors, size_t memory);

    bool reads_time() const { return reach_.has_value(); }
    // `partitions` are hashes, and `times` are needed only if reads_time().
    void Add(std::span<const uint64_t> partitions, std::span<const Key> times);
    // Moves the `rows` that may matter to the front, and returns their number.
    size_t Keep(std::span<const uint64_t> partitions, std::span<const Key> times,
                std::span<uint32_t> rows) const;

private:
    // A partition's stretches have consecutive bits, so that an anchor sets all of its own in one cache line.
    static uint64_t BitOf(uint64_t partition, uint64_t stretch) { return (partition >> 32) + stretch; }

    std::optional<Reach> reach_;
    int stretch_bits_ = 0;  // a stretch has 2^stretch_bits_ times
    uint64_t last_bit_;
    Vector<uint64_t> words_;
};

}  // namespace acer
