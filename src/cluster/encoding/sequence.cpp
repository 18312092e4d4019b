#include "cluster/encoding/sequence.h"

#include <algorithm>
#include <optional>

namespace acer {
namespace {

// LoadBits() reads two words, even for no bits at the very end.
constexpr size_t kSlackWords = 2;
// A query reads a few numbers from each of many frames, so a codec that decodes whole frames is chosen only
// if it is this many times smaller.
constexpr size_t kLeastSaving = 4;
constexpr size_t kSampledFrames = 8;
constexpr uint32_t kNearFrames = 4;
// With this many rows wanted from each frame, it is cheaper to find a frame once than to prefetch each row.
constexpr size_t kDenseFrameRows = 4;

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

struct Frame {
    std::span<const uint64_t> numbers;
    uint64_t base;
    unsigned width;
    size_t size;  // in words for fixed width, else in bytes
};

Vector<Frame> CutIntoFrames(std::span<const uint64_t> numbers) {
    Vector<Frame> frames;
    for (size_t first = 0; first < numbers.size(); first += kFrameRows) {
        const auto frame = numbers.subspan(first, std::min<size_t>(kFrameRows, numbers.size() - first));
        const auto [least, greatest] = std::ranges::minmax(frame);
        const auto width = static_cast<unsigned>(std::bit_width(greatest - least));
        frames.push_back({frame, least, width, width});
    }
    return frames;
}

// Sets the frames' sizes.
std::optional<Bytes> EncodeFrames(Codec codec, std::span<Frame> frames) {
    Bytes bytes;
    for (Frame& frame : frames) {
        const size_t start = bytes.size();
        if (!EncodeFrame(codec, frame.base, frame.numbers, bytes)) {
            return std::nullopt;
        }
        frame.size = bytes.size() - start;
    }
    return bytes;
}

Codec ChooseCodec(std::span<const Frame> frames) {
    Vector<Frame> sample;
    size_t fixed_size = 0;
    for (size_t i = 0; i < frames.size(); i += DivideUp(frames.size(), kSampledFrames)) {
        sample.push_back(frames[i]);
        fixed_size += frames[i].width * frames[i].numbers.size() / 8;
    }
    Codec best = Codec::kFixedWidth;
    size_t to_beat = fixed_size / kLeastSaving;
    for (const Codec codec : {Codec::kDelta, Codec::kDeltaOfDelta, Codec::kVarint, Codec::kSimple8b}) {
        const std::optional<Bytes> bytes = EncodeFrames(codec, sample);
        if (bytes && bytes->size() < to_beat) {
            best = codec;
            to_beat = bytes->size();
        }
    }
    return best;
}

// The numbers of some rows of a frame of fixed width.
void ReadFrame(const uint8_t* words, unsigned width, uint64_t base, std::span<const uint32_t> rows,
               uint64_t* numbers) {
    // One load, from the byte in which a number begins, then has all of it.
    if (std::endian::native == std::endian::little && width <= 56) {
        const uint64_t mask = (uint64_t{1} << width) - 1;
        for (const uint32_t row : rows) {
            const unsigned bit = row % kFrameRows * width;
            *numbers++ = base + (Load<uint64_t>(words + bit / 8) >> bit % 8 & mask);
        }
        return;
    }
    for (const uint32_t row : rows) {
        const size_t bit = size_t{row % kFrameRows} * width;
        *numbers++ = base + LoadBits(words + bit / 64 * 8, bit % 64, width);
    }
}

size_t TotalSize(std::span<const Frame> frames) {
    size_t size = 0;
    for (const Frame& frame : frames) {
        size += frame.size;
    }
    return size;
}

SequenceHeader WriteTable(Codec codec, std::span<const Frame> frames, Bytes& out) {
    uint64_t greatest_base = 0;
    for (const Frame& frame : frames) {
        greatest_base = std::max(greatest_base, frame.base);
    }
    const SequenceHeader header{.offset = Align(out, sizeof(uint64_t)),
                                .codec = codec,
                                .base_width = static_cast<uint8_t>(std::bit_width(greatest_base)),
                                .start_width = static_cast<uint8_t>(std::bit_width(TotalSize(frames)))};
    BitWriter table((frames.size() + 1) * (header.start_width + header.base_width));
    size_t start = 0;
    for (const Frame& frame : frames) {
        table.Put(start, header.start_width);
        table.Put(frame.base, header.base_width);
        start += frame.size;
    }
    table.Put(start, header.start_width);
    table.AppendTo(out);
    return header;
}

}  // namespace

SequenceHeader WriteSequence(std::span<const uint64_t> numbers, Bytes& out, Codec codec) {
    const Vector<Frame> frames = CutIntoFrames(numbers);
    codec = codec == Codec::kAuto ? ChooseCodec(frames) : codec;
    if (codec != Codec::kFixedWidth) {
        Vector<Frame> encoded = frames;
        if (const std::optional<Bytes> bytes = EncodeFrames(codec, encoded)) {
            const SequenceHeader header = WriteTable(codec, encoded, out);
            AppendBytes(out, bytes->data(), bytes->size());
            return header;
        }
    }
    const SequenceHeader header = WriteTable(Codec::kFixedWidth, frames, out);
    BitWriter distances(TotalSize(frames) * 64);
    for (const Frame& frame : frames) {
        for (const uint64_t number : frame.numbers) {
            distances.Put(number - frame.base, frame.width);
        }
    }
    distances.AppendTo(out);
    return header;
}

Sequence::Sequence(ByteSource& source, const SequenceHeader& header, uint32_t rows)
    : source_(source),
      codec_(header.codec),
      rows_(rows),
      frames_(DivideUp(rows, kFrameRows)),
      base_width_(header.base_width),
      start_width_(header.start_width),
      entry_width_(base_width_ + start_width_) {
    CheckStored(
        codec_ >= Codec::kFixedWidth && codec_ <= Codec::kSimple8b && base_width_ <= 64 && start_width_ <= 32,
        "A sequence has an unknown codec.");
    const size_t size = (DivideUp(size_t{frames_ + 1} * entry_width_, 64) + kSlackWords) * sizeof(uint64_t);
    table_ = source.Copy({header.offset, static_cast<uint32_t>(size)});
    words_offset_ = header.offset + size;
}

size_t Sequence::StoredSize() const {
    const uint64_t end = Start(frames_);
    return table_.size() + (codec_ == Codec::kFixedWidth ? (end + kSlackWords) * sizeof(uint64_t) : end);
}

void Sequence::Decode(uint32_t frame) const {
    const uint64_t start = Start(frame);
    const uint64_t size = Start(frame + 1) - start;
    CheckStored(size <= kMaxFrameBytes, "A frame is too wide.");
    const std::span bytes(source_.Read(words_offset_ + start, size), size);
    const uint32_t count = std::min(kFrameRows, rows_ - frame * kFrameRows);
    decoded_frame_ = UINT32_MAX;
    progression_ = AsProgression(codec_, Base(frame), bytes, count);
    if (!progression_) {
        decoded_.resize(count);
        DecodeFrame(codec_, Base(frame), bytes, decoded_);
    }
    decoded_frame_ = frame;
}

Vector<uint64_t> Sequence::Get(std::span<const uint32_t> rows) const {
    Vector<uint64_t> numbers(rows.size());
    if (codec_ != Codec::kFixedWidth) {
        std::ranges::transform(rows, numbers.begin(), [&](uint32_t row) { return Get(row); });
        return numbers;
    }
    if (AreDense(rows, kFrameRows, kDenseFrameRows)) {
        ForEachRun(rows, kFrameRows, [&](size_t first, std::span<const uint32_t> run) {
            const uint32_t frame = run.front() / kFrameRows;
            const Place start = PlaceOf(frame * kFrameRows);
            const uint64_t base = Base(frame);
            const size_t last_word = run.back() % kFrameRows * start.width / 64;
            const uint8_t* words = source_.Read(start.offset, (last_word + kSlackWords) * 8);
            ReadFrame(words, start.width, base, run, &numbers[first]);
        });
        return numbers;
    }
    Vector<Place> places(rows.size());
    std::ranges::transform(rows, places.begin(), [&](uint32_t row) { return PlaceOf(row); });
    source_.ReadEach(
        rows.size(), 16, 16, [&](size_t i) { return places[i].offset; },
        [&](size_t i, const uint8_t* words) {
            numbers[i] = Base(rows[i] / kFrameRows) + LoadBits(words, places[i].shift, places[i].width);
        });
    return numbers;
}

uint32_t Sequence::FramesBelow(uint64_t number, uint32_t known) const {
    // Successive windows are close together: count the next few frames with no branch, then gallop.
    if (known + kNearFrames <= frames_) {
        uint32_t below = 0;
        for (uint32_t frame = known; frame < known + kNearFrames; ++frame) {
            below += Base(frame) < number ? 1 : 0;
        }
        known += below;
        if (below < kNearFrames) {
            return known;
        }
    }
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
