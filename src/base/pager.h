// Arrays that spill to disk: PagedVector and PagedBytes. All the arrays of one Pager share a budget of pages
// in memory; past it, the page that was loaded first goes to a temporary file. Elements are copied in and
// out, so that no caller ever holds a pointer into a page that may be evicted.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <type_traits>
#include <utility>

#include "base/host.h"
#include "base/vector.h"

namespace acer {

class PageRun;

class Pager {
public:
    static constexpr size_t kPageSize = 4096;

    explicit Pager(size_t budget_bytes);

    int64_t spilled_bytes() const { return static_cast<int64_t>(file_pages_ * kPageSize); }
    int64_t pages_read() const { return pages_read_; }
    void Close();

private:
    friend class PageRun;

    struct Frame {
        Vector<std::byte> bytes;
        PageRun* owner = nullptr;
        uint64_t page = 0;
    };

    int32_t ClaimFrame(PageRun& owner, uint64_t page);
    void Evict(Frame& frame);

    size_t most_frames_;
    Vector<Frame> frames_;
    Vector<int32_t> free_frames_;
    size_t next_victim_ = 0;
    std::unique_ptr<host::TemporaryFile> file_;
    size_t file_pages_ = 0;
    int64_t pages_read_ = 0;
    Vector<int32_t> free_file_pages_;
};

// The pages of one array. The Pager points back at it, so it must stay alive and in place while the Pager is
// in use. A pointer that it returns is valid until the next call on any PageRun of that Pager.
class PageRun {
public:
    explicit PageRun(Pager& pager) : pager_(pager) {}
    PageRun(const PageRun&) = delete;
    PageRun& operator=(const PageRun&) = delete;

    const std::byte* Read(uint64_t page) const {
        const std::byte* bytes = entries_[page - first_entry_].bytes;
        return bytes != nullptr ? bytes : const_cast<PageRun*>(this)->Load(page);
    }

    // `page` may lie one past the last.
    std::byte* Write(uint64_t page) {
        const uint64_t index = page - first_entry_;
        return index < entries_.size() && entries_[index].dirty ? entries_[index].bytes : MakeDirty(page);
    }

    void DiscardBefore(uint64_t page) {
        if (page > first_kept_) {
            Discard(page);
        }
    }

private:
    friend class Pager;

    struct Entry {
        std::byte* bytes = nullptr;
        int32_t frame = -1;
        int32_t file_page = -1;
        bool dirty = false;
    };

    void Discard(uint64_t end);
    std::byte* Load(uint64_t page);
    std::byte* MakeDirty(uint64_t page);

    Pager& pager_;
    Vector<Entry> entries_;
    uint64_t first_entry_ = 0;
    uint64_t first_kept_ = 0;
};

template <typename T>
class PagedVector {
    static_assert(std::is_trivially_copyable_v<T>);

public:
    explicit PagedVector(Pager& pager) : pages_(pager) {}

    int64_t size() const { return size_; }
    bool empty() const { return size_ == 0; }

    T operator[](int64_t index) const {
        T value;
        std::memcpy(&value, pages_.Read(PageOf(index)) + OffsetOf(index), sizeof(T));
        return value;
    }
    // The first index in [from, until) whose element is accepted, or `until`. `accepts` must not use the
    // Pager.
    template <typename Predicate>
    int64_t Find(int64_t from, int64_t until, Predicate accepts) const {
        while (from < until) {
            const std::byte* bytes = pages_.Read(PageOf(from)) + OffsetOf(from);
            for (const int64_t end = std::min<int64_t>(until, (PageOf(from) + 1) * kPerPage); from < end;
                 ++from) {
                T value;
                std::memcpy(&value, std::exchange(bytes, bytes + sizeof(T)), sizeof(T));
                if (accepts(value)) {
                    return from;
                }
            }
        }
        return until;
    }
    T back() const { return (*this)[size_ - 1]; }

    void Set(int64_t index, const T& value) {
        std::memcpy(pages_.Write(PageOf(index)) + OffsetOf(index), &value, sizeof(T));
    }
    void Append(const T& value) {
        Set(size_, value);
        ++size_;
    }
    // Appends make(0), make(1) and so on. `make` must not use the Pager.
    template <typename Maker>
    void Append(size_t count, Maker make) {
        for (size_t done = 0; done < count;) {
            const size_t end = std::min(count, done + kPerPage - static_cast<uint64_t>(size_) % kPerPage);
            std::byte* bytes = pages_.Write(PageOf(size_)) + OffsetOf(size_);
            size_ += static_cast<int64_t>(end - done);
            for (; done < end; ++done, bytes += sizeof(T)) {
                const T value = make(done);
                std::memcpy(bytes, &value, sizeof(T));
            }
        }
    }
    void Truncate(int64_t size) { size_ = size; }
    void RemoveLast() { --size_; }

    // Promises that no element before `index` is used again. The others keep their indexes.
    void DiscardBefore(int64_t index) { pages_.DiscardBefore(PageOf(index)); }

    // In an ascending vector, the first index from `low` on whose element is at least `value`. The search
    // gallops outward from `guess`, so it is cheap when the answer is near the guess.
    int64_t LowerBound(const T& value, int64_t low, int64_t guess) const {
        int64_t high = size_;
        if (guess >= low && guess < high) {
            int64_t stride = 1;
            if ((*this)[guess] < value) {
                for (low = guess + 1; low + stride <= high && (*this)[low + stride - 1] < value;
                     stride *= 2) {
                    low += stride;
                }
                high = std::min(high, low + stride - 1);
            } else {
                for (high = guess; high - stride >= low && !((*this)[high - stride] < value); stride *= 2) {
                    high -= stride;
                }
                low = std::max(low, high - stride + 1);
            }
        }
        while (low < high) {
            const int64_t middle = low + (high - low) / 2;
            if ((*this)[middle] < value) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }

private:
    static constexpr uint64_t kPerPage = Pager::kPageSize / sizeof(T);
    static uint64_t PageOf(int64_t index) { return static_cast<uint64_t>(index) / kPerPage; }
    static size_t OffsetOf(int64_t index) { return static_cast<uint64_t>(index) % kPerPage * sizeof(T); }

    PageRun pages_;
    int64_t size_ = 0;
};

// Bytes that are appended, and read back by their offset.
class PagedBytes {
public:
    explicit PagedBytes(Pager& pager) : pages_(pager) {}

    uint64_t size() const { return size_; }
    void Append(const void* bytes, size_t count);
    void Read(uint64_t offset, void* bytes, size_t count) const;
    void DiscardBefore(uint64_t offset) { pages_.DiscardBefore(offset / Pager::kPageSize); }

private:
    PageRun pages_;
    uint64_t size_ = 0;
};

}  // namespace acer
