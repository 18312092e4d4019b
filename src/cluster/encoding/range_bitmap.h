// Range bitmap over one column of one cluster: slice i marks the rows whose code has bit i set.
//
// The slices are cut into chunks of 256 rows, and a chunk's slices lie together, highest first. A window
// therefore touches a few adjacent cache lines, and a comparison stops once no row is still undecided.
// Tested against a row-by-row loop in range_bitmap_test.cpp.
#pragma once

#include <span>

#include "base/kernel.h"
#include "cluster/encoding/bytes.h"
#include "cluster/encoding/intervals.h"
#include "cluster/encoding/selection.h"

namespace acer {

// Appends the slices of `codes`, each below 2^width, and returns their offset.
uint32_t WriteRangeBitmap(std::span<const uint64_t> codes, int width, Bytes& out);

class RangeBitmap {
public:
    // `width` is at most 64.
    RangeBitmap(ByteSource& source, uint32_t offset, int width)
        : source_(source), offset_(offset), width_(width) {}

    // Keeps the rows whose code is in `codes`, all of which are below 2^width.
    void Filter(IntervalSpan codes, Kernel kernel, Selection& selection) const;
    Vector<uint64_t> Get(std::span<const uint32_t> rows, Kernel kernel = BestKernel()) const;
    // The offset after it, if it has so many rows.
    size_t End(uint32_t rows) const { return ChunkOffset(DivideUp(rows, kChunkRows)); }

private:
    size_t chunk_size() const { return width_ * sizeof(ChunkMask); }
    size_t ChunkOffset(uint32_t chunk) const { return offset_ + chunk * chunk_size(); }

    ByteSource& source_;
    uint32_t offset_;
    int width_;
};

}  // namespace acer
