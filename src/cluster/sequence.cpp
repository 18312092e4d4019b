#include "cluster/sequence.h"

#include <algorithm>

namespace acer {
namespace {

// LoadBits() reads two words, even for no bits at the very end.
constexpr size_t kSlackWords = 2;

class BitWriter {
public:
    explicit BitWriter(size_t bits) : words_(DivideUp(bits, 64) + kSlackWords) {}

    void Put(uint64_t value, unsigned width) {
        words_[bits_ / 64] |= value << bits_ % 64;
        words_[bits_ / 64 + 1] |= value >> 1 >> (63 - bits_ % 64);
        bits_ += width;
    }
    void AppendTo(Bytes& out) const { AppendBytes(out, words_.data(), words_.size() * sizeof(uint64_t)); }

private:
    Vector<uint64_t> words_;
    size_t bits_ = 0;
};

}  // namespace

SequenceHeader WriteSequence(std::span<const uint64_t> numbers, Bytes& out) {
    struct Frame {
        std::span<const uint64_t> numbers;
        uint64_t base;
        unsigned width;
    };
    Vector<Frame> frames;
    uint64_t greatest_base = 0;
    size_t words = 0;
    for (size_t first = 0; first < numbers.size(); first += kFrameRows) {
        const auto frame = numbers.subspan(first, std::min<size_t>(kFrameRows, numbers.size() - first));
        const auto [least, greatest] = std::ranges::minmax(frame);
        frames.push_back({frame, least, static_cast<unsigned>(std::bit_width(greatest - least))});
        greatest_base = std::max(greatest_base, least);
        words += frames.back().width;
    }

    const SequenceHeader header{.offset = Align(out, sizeof(uint64_t)),
                                .base_width = static_cast<uint8_t>(std::bit_width(greatest_base)),
                                .start_width = static_cast<uint8_t>(std::bit_width(words))};
    BitWriter table((frames.size() + 1) * (header.start_width + header.base_width));
    BitWriter distances(words * 64);
    size_t start = 0;
    for (const Frame& frame : frames) {
        table.Put(start, header.start_width);
        table.Put(frame.base, header.base_width);
        for (const uint64_t number : frame.numbers) {
            distances.Put(number - frame.base, frame.width);
        }
        start += frame.width;
    }
    table.Put(start, header.start_width);
    table.AppendTo(out);
    distances.AppendTo(out);
    return header;
}

Sequence::Sequence(ByteSource& source, const SequenceHeader& header, uint32_t rows)
    : source_(source),
      frames_(DivideUp(rows, kFrameRows)),
      base_width_(header.base_width),
      start_width_(header.start_width),
      entry_width_(base_width_ + start_width_) {
    CheckStored(header.codec == Codec::kFixedWidth && base_width_ <= 64 && start_width_ <= 32,
                "A sequence has an unknown codec.");
    const size_t size = (DivideUp(size_t{frames_ + 1} * entry_width_, 64) + kSlackWords) * sizeof(uint64_t);
    table_ = source.Copy({header.offset, static_cast<uint32_t>(size)});
    words_offset_ = header.offset + size;
}

size_t Sequence::StoredSize() const {
    return table_.size() + (Start(frames_) + kSlackWords) * sizeof(uint64_t);
}

Vector<uint64_t> Sequence::Get(std::span<const uint32_t> rows) const {
    Vector<Place> places(rows.size());
    std::ranges::transform(rows, places.begin(), [&](uint32_t row) { return PlaceOf(row); });
    Vector<uint64_t> numbers(rows.size());
    source_.ReadEach(
        rows.size(), 16, [&](size_t i) { return places[i].offset; },
        [&](size_t i, const uint8_t* words) {
            numbers[i] = Base(rows[i] / kFrameRows) + LoadBits(words, places[i].shift, places[i].width);
        });
    return numbers;
}

uint32_t Sequence::FramesBelow(uint64_t number, uint32_t known) const {
    // Successive windows are close together, so gallop before bisecting.
    uint32_t step = 1;
    for (; known + step <= frames_ && Base(known + step - 1) < number; step *= 2) {
        known += step;
    }
    for (step /= 2; step != 0; step /= 2) {
        known += known + step <= frames_ && Base(known + step - 1) < number ? step : 0;
    }
    return known;
}

}  // namespace acer
