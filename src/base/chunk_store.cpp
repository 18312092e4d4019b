#include "base/chunk_store.h"

#include <algorithm>
#include <utility>

namespace acer {
namespace {

// A slab has room for all that is expected, or for as much as all before it, within these limits.
constexpr size_t kFewestChunksInSlab = 16;
constexpr size_t kMostChunksInSlab = 8192;

}  // namespace

ChunkStore::ChunkStore(size_t budget_bytes, double expected_bytes)
    : most_chunks_(budget_bytes / kBytes),
      expected_chunks_(static_cast<size_t>(std::min<double>(expected_bytes / kBytes, kMostChunksInSlab))) {}

void ChunkStore::AddSlab() {
    const size_t allowed = most_chunks_ - std::min(most_chunks_, chunks_allocated_);
    const size_t wanted = std::max(chunks_allocated_, expected_chunks_);
    const size_t chunks = std::clamp(std::min(wanted, allowed), kFewestChunksInSlab, kMostChunksInSlab);
    unused_ = slabs_.emplace_back(chunks * kWords);
    host::PreferLargePages(unused_.data(), unused_.size_bytes());
    chunks_allocated_ += chunks;
}

uint64_t* ChunkStore::Open() {
    ++chunks_in_use_;
    if (!free_chunks_.empty()) {
        uint64_t* chunk = free_chunks_.back();
        free_chunks_.pop_back();
        return chunk;
    }
    if (unused_.empty()) {
        AddSlab();
    }
    return std::exchange(unused_, unused_.subspan(kWords)).data();
}

ChunkStore::Stored ChunkStore::Keep(uint64_t* chunk) {
    if (chunks_in_use_ < most_chunks_) {
        return {chunk, 0};
    }
    if (!file_) {
        file_ = host::OpenTemporaryFile();
    }
    if (free_offsets_.empty()) {
        free_offsets_.push_back(std::exchange(file_size_, file_size_ + static_cast<int64_t>(kBytes)));
    }
    const int64_t offset = free_offsets_.back();
    free_offsets_.pop_back();
    file_->Write(offset, chunk, kBytes);
    Free({chunk, 0});
    return {nullptr, offset};
}

void ChunkStore::Read(const Stored& stored, size_t words, uint64_t* out) const {
    ACER_ASSERT(words <= kWords);
    if (stored.words != nullptr) {
        std::copy_n(stored.words, words, out);
    } else {
        file_->Read(stored.offset, out, words * sizeof(uint64_t));
    }
}

void ChunkStore::Free(const Stored& stored) {
    if (stored.words != nullptr) {
        free_chunks_.push_back(stored.words);
        --chunks_in_use_;
    } else {
        free_offsets_.push_back(stored.offset);
    }
}

void ChunkStore::Close() {
    if (file_) {
        std::exchange(file_, nullptr)->Close();
    }
}

}  // namespace acer
