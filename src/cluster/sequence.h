// The codec for times and TIDs: frames of 64 numbers, each stored as its distance from the frame's least.
//
// A frame has the same rows as a word of a range bitmap, and one width for all its distances, so any
// number is read without its neighbours. A table in front holds each frame's least number and place.
#pragma once

#include <span>

#include "cluster/bytes.h"
#include "cluster/selection.h"

namespace acer {

inline constexpr uint32_t kFrameRows = kWordRows;

enum class Codec : uint16_t { kFixedWidth = 1 };

struct SequenceHeader {
    uint32_t offset = 0;
    Codec codec = Codec::kFixedWidth;
    uint8_t base_width = 0;
    uint8_t start_width = 0;
};

SequenceHeader WriteSequence(std::span<const uint64_t> numbers, Bytes& out);

// The `width` bits from bit `shift` of the word at `bytes` on. The next word must be readable too.
inline uint64_t LoadBits(const uint8_t* bytes, unsigned shift, unsigned width) {
    const uint64_t bits = Load<uint64_t>(bytes) >> shift | Load<uint64_t>(bytes + 8) << 1 << (63 - shift);
    return width >= 64 ? bits : bits & ((uint64_t{1} << width) - 1);
}

class Sequence {
public:
    // Reads the table of frames.
    Sequence(ByteSource& source, const SequenceHeader& header, uint32_t rows);

    uint32_t frames() const { return frames_; }
    size_t StoredSize() const;
    uint64_t Base(uint32_t frame) const {
        return TableBits(frame * entry_width_ + start_width_, base_width_);
    }

    uint64_t Get(uint32_t row) const {
        const Place place = PlaceOf(row);
        return Base(row / kFrameRows) + LoadBits(source_.Read(place.offset, 16), place.shift, place.width);
    }
    // Rows in ascending order cost least.
    Vector<uint64_t> Get(std::span<const uint32_t> rows) const;

    // In an ascending sequence: how many frames have a base below `number`, given that `known` do.
    uint32_t FramesBelow(uint64_t number, uint32_t known) const;

private:
    struct Place {
        size_t offset;
        unsigned shift;
        unsigned width;
    };

    Place PlaceOf(uint32_t row) const {
        const uint32_t frame = row / kFrameRows;
        const uint64_t start = Start(frame);
        // 64 distances of n bits fill n words.
        const uint64_t width = Start(frame + 1) - start;
        CheckStored(width <= 64, "A frame is too wide.");
        const uint64_t bit = row % kFrameRows * width;
        return {words_offset_ + (start + bit / 64) * 8, static_cast<unsigned>(bit % 64),
                static_cast<unsigned>(width)};
    }
    uint64_t TableBits(uint32_t bit, unsigned width) const {
        return LoadBits(&table_[size_t{bit} / 64 * 8], bit % 64, width);
    }
    uint64_t Start(uint32_t frame) const { return TableBits(frame * entry_width_, start_width_); }

    ByteSource& source_;
    uint32_t frames_;
    unsigned base_width_;
    unsigned start_width_;
    unsigned entry_width_;
    size_t words_offset_ = 0;
    Bytes table_;
};

}  // namespace acer
