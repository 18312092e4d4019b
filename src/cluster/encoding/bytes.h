// Writing and reading stored bytes. Every read is checked, because a page may be damaged.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

#include "base/error.h"
#include "base/vector.h"

namespace acer {

using Bytes = Vector<uint8_t>;

// Thrown when stored bytes are corrupt. The access method catches it to add the index's name.
class Damage : public Error {
public:
    explicit Damage(std::string detail) : Error(sqlstate::kIndexCorrupted, std::move(detail)) {}
};

[[noreturn]] void ThrowDamage(const char* detail);

// `detail` is a full sentence that says what is wrong if `sound` is false.
inline void CheckStored(bool sound, const char* detail) {
    if (!sound) [[unlikely]] {
        ThrowDamage(detail);
    }
}

constexpr size_t DivideUp(size_t amount, size_t unit) {
    return (amount + unit - 1) / unit;
}

// A type with padding would put undefined bytes on disk.
template <typename T>
concept Storable = std::has_unique_object_representations_v<T>;

template <Storable T>
T Load(const uint8_t* bytes) {
    T value;
    std::memcpy(&value, bytes, sizeof(T));
    return value;
}

inline void AppendBytes(Bytes& out, const void* data, size_t size) {
    const size_t offset = out.size();
    out.resize(offset + size);
    if (size != 0) {
        std::memcpy(&out[offset], data, size);
    }
}

template <Storable T>
void AppendValue(Bytes& out, const T& value) {
    AppendBytes(out, &value, sizeof(T));
}

// Pads `out` to a multiple of `alignment`, and returns its size.
inline uint32_t Align(Bytes& out, size_t alignment) {
    out.resize(DivideUp(out.size(), alignment) * alignment);
    return static_cast<uint32_t>(out.size());
}

// For the small parts whose damage a bounds check would not catch.
uint32_t Checksum(std::span<const uint8_t> bytes);

// A byte range within a ByteSource.
struct Part {
    uint32_t offset = 0;
    uint32_t size = 0;
};

// Random access to bytes that are stored in pieces, such as pages. Only one piece is held at a time.
class ByteSource {
public:
    explicit ByteSource(size_t size) : size_(size) {}
    ByteSource(const ByteSource&) = delete;
    ByteSource& operator=(const ByteSource&) = delete;
    virtual ~ByteSource() = default;

    size_t size() const { return size_; }

    // The bytes are valid until the next call. They are copied only if they span two pieces.
    const uint8_t* Read(size_t offset, size_t size) {
        if (offset >= piece_.start && offset + size <= piece_.end) [[likely]] {
            return piece_.data + (offset - piece_.start);
        }
        return ReadElsewhere(offset, size);
    }
    // Calls visit(i, bytes) for `size` bytes at offset_of(i), for each i below `count`. Cache misses are most
    // of a query's time, so the first `likely` bytes of each read are prefetched a few reads ahead.
    template <typename OffsetOf, typename Visitor>
    void ReadEach(size_t count, size_t size, size_t likely, OffsetOf offset_of, Visitor visit) {
        const size_t lead = std::min(count, DivideUp(kLinesAhead, likely / kCacheLine + 1));
        for (size_t i = 0; i < lead; ++i) {
            Prefetch(offset_of(i), likely);
        }
        for (size_t i = 0; i < count; ++i) {
            if (i + lead < count) {
                Prefetch(offset_of(i + lead), likely);
            }
            visit(i, Read(offset_of(i), size));
        }
    }
    // Only a hint to the processor: the bytes need not exist.
    void Prefetch(size_t offset, size_t size) {
        if (offset - expected_.start >= expected_.end - expected_.start) {
            expected_ = offset < size_ ? Expect(offset) : Piece{};
        }
        if (expected_.data != nullptr) {
            const size_t end = std::min(offset + size, expected_.end) - expected_.start;
            for (size_t line = (offset - expected_.start) / kCacheLine * kCacheLine; line < end;
                 line += kCacheLine) {
                __builtin_prefetch(expected_.data + line);
            }
        }
    }
    void Copy(size_t offset, size_t size, void* out);
    Bytes Copy(Part part);

    // Call this when the current piece's memory becomes invalid, so that the next read fetches it again.
    void Forget() { piece_ = {}; }

protected:
    struct Piece {
        const uint8_t* data = nullptr;
        size_t start = 0;
        size_t end = 0;
    };

    // The piece that holds `offset`, which is less than size().
    virtual Piece Fetch(size_t offset) = 0;
    // Where Fetch() will probably find that piece. Its data may be null or stale, and must not be read.
    virtual Piece Expect(size_t /*offset*/) { return {nullptr, 0, size_}; }

private:
    static constexpr size_t kCacheLine = 64;
    static constexpr size_t kLinesAhead = 48;

    const uint8_t* ReadElsewhere(size_t offset, size_t size);
    void CheckBounds(size_t offset, size_t size) const;
    void MoveTo(size_t offset);

    size_t size_;
    Piece piece_;
    Piece expected_;
    Bytes joined_;
};

class MemorySource final : public ByteSource {
public:
    // The bytes must outlive the source.
    explicit MemorySource(std::span<const uint8_t> bytes) : ByteSource(bytes.size()), data_(bytes.data()) {}

private:
    Piece Fetch(size_t /*offset*/) override { return {data_, 0, size()}; }

    const uint8_t* data_;
};

}  // namespace acer
