// A Sequence stores a cluster's times or TIDs in frames of 64 numbers. A table in front holds each frame's
// base (its least number) and start.
//
// A frame has the same rows as a word of a range bitmap. The usual codec stores each number as its distance
// from the base, all at one width, so that any can be read without its neighbours. Starts are then counted in
// words; with the codecs of frame_codec.h they are counted in bytes.
#pragma once

#include <span>

#include "cluster/encoding/bytes.h"
#include "cluster/encoding/frame_codec.h"
#include "cluster/encoding/selection.h"

namespace acer {

inline constexpr uint32_t kFrameRows = kWordRows;
static_assert(kFrameRows == kMaxFrameNumbers);

struct SequenceHeader {
    uint32_t offset = 0;
    Codec codec = Codec::kFixedWidth;
    uint8_t base_width = 0;
    uint8_t start_width = 0;
};

// Falls back to Codec::kFixedWidth if `codec` cannot hold the numbers.
SequenceHeader WriteSequence(std::span<const uint64_t> numbers, Bytes& out, Codec codec = Codec::kFixedWidth);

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
        if (codec_ != Codec::kFixedWidth) {
            if (row / kFrameRows != decoded_frame_) {
                Decode(row / kFrameRows);
            }
            const uint32_t place = row % kFrameRows;
            return progression_ ? progression_->first + progression_->step * place : decoded_[place];
        }
        const Place place = PlaceOf(row);
        return Base(row / kFrameRows) + LoadBits(source_.Read(place.offset, 16), place.shift, place.width);
    }
    // Fastest when `rows` are ascending.
    Vector<uint64_t> Get(std::span<const uint32_t> rows) const;

    // In an ascending sequence: how many frames have a base below `number`. The first `known` frames must.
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
    void Decode(uint32_t frame) const;

    ByteSource& source_;
    Codec codec_;
    uint32_t rows_;
    uint32_t frames_;
    unsigned base_width_;
    unsigned start_width_;
    unsigned entry_width_;
    size_t words_offset_ = 0;
    Bytes table_;
    mutable uint32_t decoded_frame_ = UINT32_MAX;
    mutable std::optional<Progression> progression_;
    mutable Vector<uint64_t> decoded_;  // if the frame is no progression
};

}  // namespace acer
