// Keeps the clusters that a scan makes of the index's buffer: in memory up to a budget, and past that in a
// temporary file.
#pragma once

#include <memory>
#include <span>

#include "cluster/encoding/bytes.h"

namespace acer {

class BufferedClusters {
public:
    explicit BufferedClusters(size_t budget) : budget_(budget) {}

    void Add(std::span<const uint8_t> cluster);
    // Clusters are numbered in the order in which they were added. The source is good until Clear().
    std::unique_ptr<ByteSource> Open(size_t cluster) const;
    // Also removes the file. Not needed after an error.
    void Clear();

private:
    struct Kept {
        Bytes bytes;  // empty if it is in the file
        int64_t offset = 0;
        size_t size = 0;
    };

    size_t budget_;
    size_t memory_used_ = 0;
    Vector<Kept> clusters_;
    std::unique_ptr<host::TemporaryFile> file_;
    int64_t file_size_ = 0;
};

}  // namespace acer
