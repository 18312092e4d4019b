#include "cluster/encoding/frame_codec.h"

#include <array>
#include <bit>
#include <numeric>

namespace acer {
namespace {

// Indexed by selector. Standard Simple-8b has two selectors for runs of zeros, but both runs are longer than
// a frame, so one serves here.
constexpr std::array<uint8_t, 15> kSimple8bWidths = {0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 30, 60};
constexpr unsigned kSelectorBits = 4;

constexpr const char* kMalformed = "A frame of times or TIDs is malformed.";

size_t Simple8bCount(unsigned width) {
    return width == 0 ? kMaxFrameNumbers : (64 - kSelectorBits) / width;
}

uint64_t ZigZag(uint64_t difference) {
    return difference << 1 ^ (0 - (difference >> 63));
}

uint64_t UnZigZag(uint64_t encoded) {
    return encoded >> 1 ^ (0 - (encoded & 1));
}

unsigned WidthOf(std::span<const uint64_t> values) {
    return std::bit_width(std::accumulate(values.begin(), values.end(), uint64_t{0}, std::bit_or()));
}

// How many of a frame's differences are varints. The first two may be far larger than the rest.
size_t CountVarints(Codec codec, size_t count) {
    return std::min(count, codec == Codec::kDelta ? 1 : codec == Codec::kDeltaOfDelta ? 2 : count);
}

void PutVarint(uint64_t value, Bytes& out) {
    for (; value >= 0x80; value >>= 7) {
        out.push_back(static_cast<uint8_t>(value | 0x80));
    }
    out.push_back(static_cast<uint8_t>(value));
}

uint64_t TakeVarint(std::span<const uint8_t>& bytes) {
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        CheckStored(!bytes.empty() && (shift < 63 || bytes.front() <= 1), kMalformed);
        const uint8_t byte = bytes.front();
        bytes = bytes.subspan(1);
        value |= uint64_t{byte & 0x7FU} << shift;
        if (byte < 0x80) {
            return value;
        }
    }
}

void PutPacked(std::span<const uint64_t> values, Bytes& out) {
    const unsigned width = WidthOf(values);
    out.push_back(static_cast<uint8_t>(width));
    __uint128_t pending = 0;
    unsigned bits = 0;
    for (const uint64_t value : values) {
        pending |= __uint128_t{value} << bits;
        for (bits += width; bits >= 8; bits -= 8, pending >>= 8) {
            out.push_back(static_cast<uint8_t>(pending));
        }
    }
    if (bits != 0) {
        out.push_back(static_cast<uint8_t>(pending));
    }
}

void TakePacked(std::span<const uint8_t> bytes, std::span<uint64_t> values) {
    CheckStored(!bytes.empty() && bytes[0] <= 64 && bytes.size() == 1 + DivideUp(values.size() * bytes[0], 8),
                kMalformed);
    const unsigned width = bytes[0];
    const auto mask = static_cast<uint64_t>((__uint128_t{1} << width) - 1);
    const uint8_t* next = bytes.data() + 1;
    __uint128_t pending = 0;
    unsigned bits = 0;
    for (uint64_t& value : values) {
        for (; bits < width; bits += 8) {
            pending |= __uint128_t{*next++} << bits;
        }
        value = static_cast<uint64_t>(pending) & mask;
        pending >>= width;
        bits -= width;
    }
}

bool PutSimple8b(std::span<const uint64_t> values, Bytes& out) {
    while (!values.empty()) {
        const auto first = [&](unsigned width) {
            return values.first(std::min(values.size(), Simple8bCount(width)));
        };
        const auto* width = std::ranges::find_if(kSimple8bWidths,
                                                 [&](unsigned bits) { return WidthOf(first(bits)) <= bits; });
        if (width == kSimple8bWidths.end()) {
            return false;
        }
        const std::span<const uint64_t> packed = first(*width);
        uint64_t word = width - kSimple8bWidths.begin();
        for (size_t i = 0; i < packed.size(); ++i) {
            word |= packed[i] << (kSelectorBits + i * *width);
        }
        AppendValue(out, word);
        values = values.subspan(packed.size());
    }
    return true;
}

void TakeSimple8b(std::span<const uint8_t> bytes, std::span<uint64_t> values) {
    for (; !values.empty(); bytes = bytes.subspan(sizeof(uint64_t))) {
        CheckStored(bytes.size() >= sizeof(uint64_t), kMalformed);
        auto word = Load<uint64_t>(bytes.data());
        const size_t selector = word % (1U << kSelectorBits);
        CheckStored(selector < kSimple8bWidths.size(), kMalformed);
        const unsigned width = kSimple8bWidths[selector];
        const size_t count = std::min(values.size(), Simple8bCount(width));
        word >>= kSelectorBits;
        for (size_t i = 0; i < count; ++i, word >>= width) {
            values[i] = word & ((uint64_t{1} << width) - 1);
        }
        CheckStored(word == 0, kMalformed);
        values = values.subspan(count);
    }
    CheckStored(bytes.empty(), kMalformed);
}

}  // namespace

bool EncodeFrame(Codec codec, uint64_t base, std::span<const uint64_t> numbers, Bytes& out) {
    ACER_ASSERT(codec > Codec::kFixedWidth && numbers.size() <= kMaxFrameNumbers);
    std::array<uint64_t, kMaxFrameNumbers> space{};
    const auto values = std::span(space).first(numbers.size());
    for (uint64_t i = 0, last = base, step = 0; i < numbers.size(); last = numbers[i++]) {
        values[i] = ZigZag(numbers[i] - last - step);
        step = codec == Codec::kDeltaOfDelta && i != 0 ? numbers[i] - last : 0;
    }
    if (codec == Codec::kSimple8b) {
        return PutSimple8b(values, out);
    }
    const size_t varints = CountVarints(codec, values.size());
    for (const uint64_t value : values.first(varints)) {
        PutVarint(value, out);
    }
    if (varints < values.size()) {
        PutPacked(values.subspan(varints), out);
    }
    return true;
}

void DecodeFrame(Codec codec, uint64_t base, std::span<const uint8_t> bytes, std::span<uint64_t> numbers) {
    if (codec == Codec::kSimple8b) {
        TakeSimple8b(bytes, numbers);
    } else {
        const size_t varints = CountVarints(codec, numbers.size());
        for (uint64_t& number : numbers.first(varints)) {
            number = TakeVarint(bytes);
        }
        if (varints < numbers.size()) {
            TakePacked(bytes, numbers.subspan(varints));
        } else {
            CheckStored(bytes.empty(), kMalformed);
        }
    }
    for (uint64_t i = 0, last = base, step = 0; i < numbers.size(); last = numbers[i++]) {
        numbers[i] = last + step + UnZigZag(numbers[i]);
        step = codec == Codec::kDeltaOfDelta && i != 0 ? numbers[i] - last : 0;
    }
}

std::optional<Progression> AsProgression(Codec codec, uint64_t base, std::span<const uint8_t> bytes,
                                         size_t count) {
    if (codec != Codec::kDeltaOfDelta || CountVarints(codec, count) == count) {
        return std::nullopt;
    }
    const uint64_t first = base + UnZigZag(TakeVarint(bytes));
    const uint64_t step = UnZigZag(TakeVarint(bytes));
    const bool has_no_width = bytes.size() == 1 && bytes[0] == 0;
    return has_no_width ? std::optional(Progression{first, step}) : std::nullopt;
}

}  // namespace acer
