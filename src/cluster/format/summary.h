// A Summary has the row count and each column's key range for a cluster, or for a group of clusters. As in
// BRIN, it lets a scan skip clusters without reading them.
#pragma once

#include <array>

#include "cluster/encoding/intervals.h"

namespace acer {

// An equal-width histogram from a column's least value to its greatest. The buckets' shares are in 255ths.
using Histogram = std::array<uint8_t, 8>;

// Where `key` lies within `held`, from 0 to 1. NaN if the range's length is zero or not finite.
inline double ShareOfRange(KeyKind kind, Key key, KeyInterval held) {
    return kind == KeyKind::kInteger
               ? static_cast<double>(key - held.low) / static_cast<double>(held.high - held.low)
               : (FloatOf(key) - FloatOf(held.low)) / (FloatOf(held.high) - FloatOf(held.low));
}

struct Summary {
    uint64_t rows = 0;
    uint32_t has_nulls = 0;        // a bit for each column
    uint32_t has_values = 0;       // likewise
    Vector<KeyInterval> keys;      // each column's least and greatest key; zeros if it has no values
    Vector<Histogram> histograms;  // of a sample; zeros for strings, and for a group of clusters

    bool HasNulls(int column) const { return (has_nulls >> column & 1) != 0; }
    bool HasValues(int column) const { return (has_values >> column & 1) != 0; }

    void Include(const Summary& other) {
        keys.resize(other.keys.size(), {0, 0});
        histograms.resize(keys.size());
        for (int column = 0; column < std::ssize(keys); ++column) {
            if (other.HasValues(column)) {
                const KeyInterval& theirs = other.keys[column];
                const KeyInterval ours = HasValues(column) ? keys[column] : theirs;
                keys[column] = {std::min(ours.low, theirs.low), std::max(ours.high, theirs.high)};
            }
        }
        rows += other.rows;
        has_nulls |= other.has_nulls;
        has_values |= other.has_values;
    }
};

}  // namespace acer
