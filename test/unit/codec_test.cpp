// The parts of a cluster, each alone: sequences, code maps, row sets and the buffer's entries.
#include <gtest/gtest.h>

#include <random>

#include "cluster/encoding/code_map.h"
#include "cluster/encoding/event.h"
#include "cluster/encoding/row_set.h"
#include "cluster/encoding/sequence.h"

namespace acer {
namespace {

TEST(Sequence, GivesBackNumbersOfEveryWidth) {
    std::mt19937_64 random(1);
    for (int width = 0; width <= 64; ++width) {
        Vector<uint64_t> numbers(1 + random() % 300);
        std::ranges::generate(numbers, [&] { return width == 0 ? 7 : random() >> (64 - width); });
        Bytes bytes;
        const SequenceHeader header = WriteSequence(numbers, bytes);
        MemorySource source(bytes);
        const Sequence sequence(source, header, numbers.size());
        for (uint32_t row = 0; row < numbers.size(); ++row) {
            ASSERT_EQ(sequence.Get(row), numbers[row]) << "width " << width;
        }
    }
}

TEST(Sequence, FindsFramesFromAnyStart) {
    Vector<uint64_t> numbers;
    for (uint64_t row = 0; row < 40 * kFrameRows; ++row) {
        numbers.push_back(row / (2 * kFrameRows));
    }
    Bytes bytes;
    const SequenceHeader header = WriteSequence(numbers, bytes);
    MemorySource source(bytes);
    const Sequence sequence(source, header, numbers.size());
    for (uint32_t number = 0; number <= 20; ++number) {
        for (uint32_t known = 0; known <= 2 * number; ++known) {
            ASSERT_EQ(sequence.FramesBelow(number, known), 2 * number);
        }
    }
}

CodeMap EncodeAndCheck(KeyKind kind, const std::vector<Key>& keys) {
    std::vector<uint64_t> codes = keys;
    const CodeMap map = CodeMap::Encode(kind, codes);
    for (size_t i = 0; i < keys.size(); ++i) {
        EXPECT_EQ(map.KeyOf(codes[i]), keys[i]);
        const KeyInterval found = map.CodesOf({keys[i], keys[i]}).value_or(KeyInterval{1, 0});
        EXPECT_TRUE(found.Contains(codes[i]));
    }
    return map;
}

TEST(CodeMap, CountsInTheCommonStep) {
    const CodeMap map = EncodeAndCheck(KeyKind::kInteger, {IntegerKey(-60), IntegerKey(60), IntegerKey(240)});
    EXPECT_EQ(map.max_code, 5U);
    EXPECT_EQ(map.CodesOf({IntegerKey(-59), IntegerKey(179)}), (KeyInterval{1, 3}));
    EXPECT_EQ(map.CodesOf({IntegerKey(1), IntegerKey(59)}), std::nullopt);
}

TEST(CodeMap, SpansAllKeys) {
    EXPECT_EQ(EncodeAndCheck(KeyKind::kInteger, {0, 1, kMaxKey}).width(), 64);
}

TEST(CodeMap, StoresShortDecimalsAsIntegers) {
    const CodeMap map = EncodeAndCheck(KeyKind::kFloat, {FloatKey(1), FloatKey(-0.1), FloatKey(2.37)});
    EXPECT_EQ(map.max_code, 19U * 13);
    EXPECT_EQ(map.CodesOf({FloatKey(-0.095), FloatKey(0.005)}), (KeyInterval{1, 10}));
    EXPECT_LE(EncodeAndCheck(KeyKind::kFloat32, {FloatKey(0.1F), FloatKey(0.2F), FloatKey(9.9F)}).width(), 7);
}

TEST(CodeMap, KeepsOtherFloatsWhole) {
    for (const double odd : {-0.0, 1.0 / 3, 1e300, std::numeric_limits<double>::quiet_NaN()}) {
        EXPECT_EQ(EncodeAndCheck(KeyKind::kFloat, {FloatKey(0.5), FloatKey(odd)}).method,
                  CodeMap::Method::kKeys);
    }
}

TEST(RowSet, HoldsSparseRowsDenseRowsAndRuns) {
    for (const uint32_t step : {1, 2, 1000}) {
        Vector<uint32_t> rows;
        for (uint32_t row = 5; row < 65536; row += step) {
            rows.push_back(row);
        }
        Bytes bytes;
        const Part part = WriteRowSet(rows, bytes);
        MemorySource source(bytes);
        const RowSet set(source, part, 65536);
        for (uint32_t row = 0; row < 65536; ++row) {
            ASSERT_EQ(set.Contains(row), row >= 5 && (row - 5) % step == 0);
        }
        EXPECT_THROW(RowSet(source, part, 256), Damage);
        bytes.back() ^= 1;
        EXPECT_THROW(RowSet(source, part, 65536), Damage);
    }
}

TEST(Entry, GivesBackItsCellsAndRefusesToBeCutShort) {
    const Schema schema{3, true, {KeyKind::kString, KeyKind::kInteger, KeyKind::kDecimal}};
    StringSpace space;
    const Cells cells{MakeStringCell("login", space), Cell{}, Cell{FloatKey(1.5), 2, {}}};
    std::array<uint8_t, kMaxEntrySize> entry{};
    const size_t size = EncodeEntry(schema, 0xFFFFFFFE0007, cells, entry);

    Tid tid = 0;
    Cells decoded;
    EXPECT_EQ(DecodeEntry(schema, entry, &tid, &decoded), size);
    EXPECT_EQ(tid, 0xFFFFFFFE0007U);
    EXPECT_EQ(decoded[0].string, "login");
    EXPECT_EQ(decoded[0].key, cells[0].key);
    EXPECT_TRUE(decoded[1].is_null());
    EXPECT_EQ(decoded[2].key, FloatKey(1.5));
    EXPECT_EQ(decoded[2].tag, 2);
    for (size_t cut = 0; cut < size; ++cut) {
        EXPECT_THROW(DecodeEntry(schema, std::span(entry).first(cut), &tid, &decoded), Damage);
    }
    MarkEntryDead(entry.data());
    DecodeEntry(schema, entry, &tid, &decoded);
    EXPECT_TRUE(IsDeadEntry(tid));
}

TEST(Entry, ALongStringIsInexactAndUnlikeItsPrefix) {
    StringSpace short_space;
    StringSpace long_space;
    const Cell exact = MakeStringCell(std::string(kMaxExactString, 'x'), short_space);
    const Cell inexact = MakeStringCell(std::string(kMaxExactString + 1, 'x'), long_space);
    EXPECT_EQ(exact.tag, 0);
    EXPECT_EQ(inexact.tag, kInexactTag);
    EXPECT_NE(exact.string, inexact.string);
}

}  // namespace
}  // namespace acer
