// PackedSorter sorts rows of a few 64-bit words, each taken as one number whose first word is the most
// significant.
//
// It is a radix sort in two stages. Rows are dealt by their leading bits into buckets, which spill to disk
// past a budget. Then each bucket in turn is sorted inside the processor's cache, or is dealt again if it is
// too large. No row is compared with another unless they agree in some thirty bits. Tested in
// packed_sorter_test.cpp.
#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "base/chunk_store.h"

namespace acer {

// A number of leading bits of such a row.
class RowPrefix {
public:
    explicit RowPrefix(size_t bits = 0) : bits_(bits) {}

    // The bits of a word that belong to it.
    uint64_t MaskOf(size_t word) const {
        return bits_ <= 64 * word ? 0 : ~uint64_t{0} << (64 - std::min<size_t>(64, bits_ - 64 * word));
    }
    bool IsEqualIn(const uint64_t* row, const uint64_t* other) const {
        size_t word = 0;
        for (; word < bits_ / 64; ++word) {
            if (row[word] != other[word]) {
                return false;
            }
        }
        return bits_ % 64 == 0 || (row[word] ^ other[word]) >> (64 - bits_ % 64) == 0;
    }
    // Gives consecutive rows of so many words the same number just if they agree in it, counting from zero.
    void NumberRuns(const uint64_t* rows, size_t words, std::span<uint32_t> numbers) const;

private:
    size_t bits_;
};

class PackedSorter {
public:
    struct Plan {
        size_t words;
        // Rows that agree in this are a group, which comes in one span unless it is long. Then it has spans
        // of its own, and only each of those is sorted.
        std::optional<RowPrefix> together;
        size_t memory;  // in bytes
        double expected_rows = 0;
    };

    explicit PackedSorter(const Plan& plan);

    // The spans hold whole rows.
    void Add(std::span<const uint64_t> rows);
    // The next rows in order, or none at the end. The caller may change them, until the next call.
    std::span<uint64_t> Next();
    // Whether the next span goes on with the group of the last.
    bool is_amid_group() const { return !waiting_.empty() && waiting_.back().is_uniform; }

    // For a few rows.
    void SortByInsertion(std::span<uint64_t> rows) const;

    int64_t spilled_bytes() const { return chunks_.spilled_bytes(); }
    void Close() { chunks_.Close(); }

private:
    // A bit field of one word.
    struct Digit {
        size_t word;
        int shift;
        int width;
    };
    struct Bucket {
        Vector<ChunkStore::Stored> chunks;  // all full but the last
        size_t words = 0;
        bool is_uniform = false;  // its rows are known to agree in all the bits by which rows are dealt
    };
    // The part of a bucket's open chunk that is yet to be filled.
    struct Room {
        uint64_t* next;
        uint64_t* end;
    };

    void BeginDealing(size_t word, uint64_t varying, double rows);
    template <size_t Words>
    void Deal(std::span<const uint64_t> rows);
    void DealAny(std::span<const uint64_t> rows);
    void CloseChunk(size_t bucket);
    void ReplaceChunk(size_t bucket);
    void EndDealing();
    void Take(Bucket& bucket, size_t most_words);
    bool DealAgain();

    void NoteVarying(std::span<const uint64_t> rows, const uint64_t* first,
                     std::span<uint64_t> varying) const;
    void Sort(std::span<uint64_t> rows, uint64_t* sorted);
    void SortWords(std::span<uint64_t> rows, uint64_t varying, int most_bits, uint64_t* sorted);
    void SortRows(std::span<const uint64_t> rows, std::span<const uint64_t> varying, int most_bits,
                  uint64_t* sorted);
    void SortTies(std::span<const uint64_t> keys, int shift, uint64_t* rows);

    const Plan plan_;
    const size_t words_;
    const RowPrefix dealt_;     // the bits by which rows may be dealt
    const size_t chunk_words_;  // a number of whole rows
    const size_t most_words_at_once_;
    ChunkStore chunks_;

    // While rows are dealt:
    Digit digit_{};
    Vector<Bucket> buckets_;
    Vector<Room> rooms_;

    Vector<Bucket> waiting_;  // the next is the last
    RawVector<uint64_t> unsorted_;
    RawVector<uint64_t> sorted_;
};

}  // namespace acer
