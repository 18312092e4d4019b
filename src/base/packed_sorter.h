// PackedSorter sorts rows of a few 64-bit words, each taken as one number whose first word is the most
// significant.
//
// It is a radix sort in two stages. Rows are dealt by their leading bits into buckets, which spill to disk
// past a budget. Then each bucket in turn is sorted inside the processor's cache, or is dealt again if it is
// too large. No row is compared with another unless they agree in some thirty bits. Tested in
// packed_sorter_test.cpp.
#pragma once

#include <memory>
#include <span>

#include "base/pager.h"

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

private:
    size_t bits_;
};

class PackedSorter {
public:
    struct Plan {
        size_t words;
        RowPrefix together;  // rows that agree in this come in one span, so there must be few of them
        size_t memory;       // in bytes
        double expected_rows = 0;
    };

    explicit PackedSorter(const Plan& plan);

    // The spans hold whole rows.
    void Add(std::span<const uint64_t> rows);
    // The next rows in order, or none at the end. The caller may change them, until the next call.
    std::span<uint64_t> Next();

    // For a few rows.
    void SortByInsertion(std::span<uint64_t> rows) const;

    int64_t spilled_bytes() const { return pager_.spilled_bytes(); }
    void Close() { pager_.Close(); }

private:
    // A bit field of one word.
    struct Digit {
        size_t word;
        int shift;
        int width;
    };
    struct Item {
        uint32_t key;
        uint32_t row;
    };
    using Bucket = std::unique_ptr<PagedBytes>;

    void BeginDealing(size_t word, uint64_t varying, double rows);
    template <size_t Words>
    void Deal(std::span<const uint64_t> rows);
    void DealAny(std::span<const uint64_t> rows);
    void EndDealing();
    template <typename Visitor>
    void ReadBucket(const PagedBytes& bucket, Visitor visit);
    bool DealAgain(PagedBytes& bucket);

    void NoteVarying(std::span<const uint64_t> rows, const uint64_t* first,
                     std::span<uint64_t> varying) const;
    void Sort(std::span<const uint64_t> rows, uint64_t* sorted);
    void SortTies(std::span<uint64_t> rows);

    const Plan plan_;
    const size_t words_;
    const size_t most_words_at_once_;
    Pager pager_;

    // While rows are dealt:
    Digit digit_{};
    Vector<Bucket> buckets_;
    Vector<uint64_t> staged_;  // a few rows for each bucket, so that its pages are written in large pieces
    Vector<uint32_t> staged_rows_;

    Vector<Bucket> waiting_;  // the next is the last
    Vector<uint64_t> unsorted_;
    Vector<uint64_t> sorted_;
};

}  // namespace acer
