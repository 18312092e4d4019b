#include "index/scan/buffered_clusters.h"

#include <algorithm>
#include <utility>

namespace acer {
namespace {

// Small, because every open cluster holds one piece, and clusters that overlap in time are all open at once.
constexpr size_t kPieceSize = 2048;

class FileSource final : public ByteSource {
public:
    FileSource(host::TemporaryFile& file, int64_t start, size_t size)
        : ByteSource(size), file_(file), start_(start), piece_(std::min(size, kPieceSize)) {}

private:
    Piece Fetch(size_t offset) override {
        const size_t first = offset - offset % kPieceSize;
        const size_t end = std::min(size(), first + kPieceSize);
        file_.Read(start_ + static_cast<int64_t>(first), piece_.data(), end - first);
        return {piece_.data(), first, end};
    }

    host::TemporaryFile& file_;
    int64_t start_;
    Bytes piece_;
};

}  // namespace

void BufferedClusters::Add(std::span<const uint8_t> cluster) {
    ACER_ASSERT(!cluster.empty() && memory_used_ <= budget_);
    if (cluster.size() <= budget_ - memory_used_) {
        memory_used_ += cluster.size();
        clusters_.push_back({.bytes = Bytes(cluster.begin(), cluster.end())});
        return;
    }
    if (!file_) {
        file_ = host::OpenTemporaryFile();
    }
    file_->Write(file_size_, cluster.data(), cluster.size());
    clusters_.push_back({.bytes = {}, .offset = file_size_, .size = cluster.size()});
    file_size_ += std::ssize(cluster);
}

std::unique_ptr<ByteSource> BufferedClusters::Open(size_t cluster) const {
    ACER_ASSERT(cluster < clusters_.size());
    const Kept& kept = clusters_[cluster];
    if (kept.bytes.empty()) {
        return std::make_unique<FileSource>(*file_, kept.offset, kept.size);
    }
    return std::make_unique<MemorySource>(kept.bytes);
}

void BufferedClusters::Clear() {
    clusters_.clear();
    memory_used_ = 0;
    file_size_ = 0;
    if (file_) {
        std::exchange(file_, nullptr)->Close();
    }
}

}  // namespace acer
