// The codecs of differences: what they give back, what they refuse, and which of them is chosen.
#include "cluster/encoding/frame_codec.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "cluster/encoding/sequence.h"

namespace acer {
namespace {

constexpr std::array kCodecs = {Codec::kDelta, Codec::kDeltaOfDelta, Codec::kVarint, Codec::kSimple8b};

Codec StoredCodec(const Vector<uint64_t>& numbers, Codec wanted) {
    Bytes bytes;
    return WriteSequence(numbers, bytes, wanted).codec;
}

void Decode(Codec codec, const Bytes& bytes, size_t count) {
    Vector<uint64_t> numbers(count);
    DecodeFrame(codec, 0, bytes, numbers);
}

TEST(FrameCodec, GivesBackNumbersOfEveryWidthInAnyOrder) {
    std::mt19937_64 random(1);
    for (const Codec codec : kCodecs) {
        for (int width = 0; width <= 64; ++width) {
            Vector<uint64_t> numbers(1 + random() % 200);
            std::ranges::generate(numbers, [&] { return width == 0 ? 7 : random() >> (64 - width); });
            if (width % 2 != 0) {
                std::ranges::sort(numbers);
            }
            Bytes bytes;
            const SequenceHeader header = WriteSequence(numbers, bytes, codec);
            ASSERT_TRUE(header.codec == codec || (codec == Codec::kSimple8b && width >= 60));
            MemorySource source(bytes);
            const Sequence sequence(source, header, numbers.size());
            ASSERT_EQ(sequence.StoredSize(), bytes.size());
            Vector<uint32_t> rows(numbers.size());
            std::iota(rows.begin(), rows.end(), 0);
            ASSERT_EQ(sequence.Get(rows), numbers) << "width " << width;
            std::shuffle(rows.begin(), rows.end(), random);
            for (const uint32_t row : rows) {
                ASSERT_EQ(sequence.Get(row), numbers[row]) << "width " << width;
            }
        }
    }
}

TEST(FrameCodec, ReadsEvenlySpacedFramesBesideOthers) {
    Vector<uint64_t> numbers;
    for (uint64_t row = 0; row < 4 * kFrameRows + 2; ++row) {
        numbers.push_back(row < kFrameRows ? 9000 - 3 * row : 7 * row + (row == 150 ? 1 : 0));
    }
    Bytes bytes;
    const SequenceHeader header = WriteSequence(numbers, bytes, Codec::kDeltaOfDelta);
    MemorySource source(bytes);
    const Sequence sequence(source, header, numbers.size());
    for (uint32_t row = 0; row < numbers.size(); ++row) {
        ASSERT_EQ(sequence.Get(row), numbers[row]) << row;
    }
}

TEST(FrameCodec, KeepsItsStoredForm) {
    const auto encoded = [](Codec codec) {
        Bytes bytes;
        EncodeFrame(codec, 10, Vector<uint64_t>{10, 13, 16, 18}, bytes);
        return bytes;
    };
    EXPECT_EQ(encoded(Codec::kDelta), (Bytes{0, 3, 0x36, 0x01}));
    EXPECT_EQ(encoded(Codec::kDeltaOfDelta), (Bytes{0, 6, 1, 0x02}));
    EXPECT_EQ(encoded(Codec::kVarint), (Bytes{0, 6, 6, 4}));
    EXPECT_EQ(Load<uint64_t>(encoded(Codec::kSimple8b).data()), 04660U << 4 | 3);
}

TEST(FrameCodec, RefusesTooFewBytesAndTooMany) {
    for (const Codec codec : kCodecs) {
        Bytes bytes;
        ASSERT_TRUE(EncodeFrame(codec, 0, Vector<uint64_t>{5, 1000, 70000, 3, uint64_t{1} << 40}, bytes));
        for (size_t size = 0; size < bytes.size() + 9; ++size) {
            Bytes other = bytes;
            other.resize(size);
            if (size != bytes.size()) {
                EXPECT_THROW(Decode(codec, other, 5), Damage) << size;
            }
        }
    }
}

TEST(FrameCodec, RefusesImpossibleWidths) {
    EXPECT_THROW(Decode(Codec::kVarint, {255, 255, 255, 255, 255, 255, 255, 255, 255, 2}, 1), Damage);
    EXPECT_THROW(Decode(Codec::kDelta, {0, 65, 0, 0, 0, 0, 0, 0, 0, 0, 0}, 2), Damage);
    EXPECT_THROW(Decode(Codec::kSimple8b, Bytes(8, 255), 1), Damage);
}

TEST(FrameCodec, Simple8bYieldsToFixedWidthPastSixtyBits) {
    EXPECT_EQ(StoredCodec({0, uint64_t{1} << 60}, Codec::kSimple8b), Codec::kFixedWidth);
}

TEST(FrameCodec, AutoGivesUpRandomAccessOnlyForAGreatSaving) {
    std::mt19937_64 random(1);
    Vector<uint64_t> regular;
    Vector<uint64_t> irregular{0};
    for (uint64_t row = 0; row < 6400; ++row) {
        regular.push_back(row * 1000);
        irregular.push_back(irregular.back() + random() % 40);
    }
    EXPECT_EQ(StoredCodec(regular, Codec::kAuto), Codec::kDeltaOfDelta);
    EXPECT_EQ(StoredCodec(irregular, Codec::kAuto), Codec::kFixedWidth);
}

}  // namespace
}  // namespace acer
