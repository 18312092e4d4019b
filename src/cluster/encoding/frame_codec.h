// Codecs that store a frame (up to 64 numbers; see sequence.h) as differences, and so decode it as a whole.
//
// Differences wrap around, and are zigzag-encoded so that small ones of either sign are small. The first is
// from the frame's base. The decoders accept only bytes that hold exactly the numbers asked for.
#pragma once

#include <optional>
#include <span>

#include "cluster/encoding/bytes.h"

namespace acer {

enum class Codec : uint16_t {
    kAuto = 0,          // asks the writer to choose, and is never stored
    kFixedWidth = 1,    // distances from the base at one width: see sequence.h
    kDelta = 2,         // the first difference as a varint, then a width and the others at that width
    kDeltaOfDelta = 3,  // the same, but two varints, and then the differences of the differences
    kVarint = 4,        // each difference in groups of seven bits, lowest first
    kSimple8b = 5,      // words of a four-bit selector below 60 bits of differences at one width
};

inline constexpr size_t kMaxFrameNumbers = 64;
inline constexpr size_t kMaxFrameBytes = 10 * kMaxFrameNumbers;

// Appends to `out`. False if the codec cannot hold these numbers: simple8b has only 60 bits.
bool EncodeFrame(Codec codec, uint64_t base, std::span<const uint64_t> numbers, Bytes& out);
void DecodeFrame(Codec codec, uint64_t base, std::span<const uint8_t> bytes, std::span<uint64_t> numbers);

struct Progression {
    uint64_t first;
    uint64_t step;
};

// Recognizes a frame of evenly spaced numbers, any of which can then be computed without decoding.
std::optional<Progression> AsProgression(Codec codec, uint64_t base, std::span<const uint8_t> bytes,
                                         size_t count);

}  // namespace acer
