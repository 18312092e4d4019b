// ChunkStore keeps chunks of words that are each written once and read back whole: in memory up to a budget,
// and past that in a temporary file. Unlike a Pager's page, a chunk in memory never moves, so it is filled
// and read in place.
#pragma once

#include <memory>
#include <span>

#include "base/vector.h"

namespace acer {

class ChunkStore {
public:
    static constexpr size_t kWords = 512;

    struct Stored {
        uint64_t* words;  // null if it is in the file
        int64_t offset;
    };

    ChunkStore(size_t budget_bytes, double expected_bytes);

    // An empty chunk, even if the budget is spent. Its holder ends by passing it to Keep() or Free().
    uint64_t* Open();
    Stored Keep(uint64_t* chunk);
    void Read(const Stored& stored, size_t words, uint64_t* out) const;
    void Free(const Stored& stored);

    int64_t spilled_bytes() const { return file_size_; }
    // Removes the file. Not needed after an error.
    void Close();

private:
    static constexpr size_t kBytes = kWords * sizeof(uint64_t);

    void AddSlab();

    size_t most_chunks_;
    size_t expected_chunks_;
    size_t chunks_in_use_ = 0;
    size_t chunks_allocated_ = 0;
    Vector<RawVector<uint64_t>> slabs_;
    std::span<uint64_t> unused_;  // of the last
    Vector<uint64_t*> free_chunks_;
    std::unique_ptr<host::TemporaryFile> file_;
    int64_t file_size_ = 0;
    Vector<int64_t> free_offsets_;
};

}  // namespace acer
