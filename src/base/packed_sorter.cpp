#include "base/packed_sorter.h"

#include <cmath>

#include "base/radix_sort.h"

namespace acer {
namespace {

// A bucket, its sorted copy and the keys should fit the second cache. A larger one is still sorted at once,
// up to a limit, since that beats dealing it again.
constexpr double kBucketBytes = 128 << 10;
constexpr size_t kMostBytesAtOnce = 2 << 20;
constexpr size_t kLeastBytesAtOnce = 64 << 10;
constexpr int kMostDigitBits = 10;
constexpr size_t kStagedRows = 16;
constexpr size_t kMostInsertedRows = 16;
// Of the memory, the rows being sorted take this part, and so do the pages that are being filled.
constexpr size_t kMemoryParts = 8;

// Copies a row. With a number of words that is known when compiling, that needs no loop.
template <size_t Words>
void CopyRow(const uint64_t* from, uint64_t* to, size_t words) {
    for (size_t word = 0; word < (Words != 0 ? Words : words); ++word) {
        to[word] = from[word];
    }
}

// Calls body.operator()<Words>() with the usual numbers of words, and else with zero.
template <typename Body>
void WithWords(size_t words, Body body) {
    switch (words) {
        case 1:
            return body.template operator()<1>();
        case 2:
            return body.template operator()<2>();
        case 3:
            return body.template operator()<3>();
        default:
            return body.template operator()<0>();
    }
}

void Release(PagedBytes& bucket) {
    bucket.DiscardBefore(bucket.size() + Pager::kPageSize - 1);
}

}  // namespace

PackedSorter::PackedSorter(const Plan& plan)
    : plan_(plan),
      words_(plan.words),
      most_words_at_once_(std::clamp(plan.memory / kMemoryParts, kLeastBytesAtOnce, kMostBytesAtOnce) /
                          sizeof(uint64_t) / words_ * words_),
      pager_(plan.memory - std::min(plan.memory / 2, 4 * kMostBytesAtOnce)) {
    ACER_ASSERT(words_ > 0 && most_words_at_once_ > 0);
}

void PackedSorter::Add(std::span<const uint64_t> rows) {
    ACER_ASSERT(rows.size() % words_ == 0 && waiting_.empty());
    if (buckets_.empty() && static_cast<double>((unsorted_.size() + rows.size()) * sizeof(uint64_t)) <=
                                std::min(2 * kBucketBytes, 8.0 * static_cast<double>(most_words_at_once_))) {
        unsorted_.insert(unsorted_.end(), rows.begin(), rows.end());
        return;
    }
    if (buckets_.empty()) {
        BeginDealing(0, plan_.together.MaskOf(0), plan_.expected_rows);
        DealAny(unsorted_);
        unsorted_.clear();
    }
    DealAny(rows);
}

// The digit begins at the highest of the `varying` bits.
void PackedSorter::BeginDealing(size_t word, uint64_t varying, double rows) {
    const double wanted =
        std::min(rows * static_cast<double>(words_ * sizeof(uint64_t)) / kBucketBytes, 0x1p30);
    const size_t most = std::max<size_t>(plan_.memory / kMemoryParts / Pager::kPageSize, 16);
    const auto top = static_cast<int>(std::bit_width(varying));
    const int bits_above_ties = std::max(top - std::countr_zero(plan_.together.MaskOf(word)), 0);
    const int width = std::min({std::max(static_cast<int>(std::bit_width(static_cast<size_t>(wanted))), 2),
                                static_cast<int>(std::bit_width(most)) - 1, kMostDigitBits, bits_above_ties});
    digit_ = {word, top - width, width};
    buckets_.resize(size_t{1} << width);
    for (Bucket& bucket : buckets_) {
        bucket = std::make_unique<PagedBytes>(pager_);
    }
    staged_.resize(buckets_.size() * kStagedRows * words_);
    staged_rows_.assign(buckets_.size(), 0);
}

template <size_t Words>
void PackedSorter::Deal(std::span<const uint64_t> rows) {
    const size_t words = Words != 0 ? Words : words_;
    const Digit digit = digit_;
    const uint64_t last = buckets_.size() - 1;
    uint64_t* staged = staged_.data();
    uint32_t* staged_rows = staged_rows_.data();
    for (const uint64_t* row = rows.data(); row != rows.data() + rows.size(); row += words) {
        const size_t bucket = row[digit.word] >> (digit.shift % 64) & last;
        uint64_t* own = staged + bucket * kStagedRows * words;
        CopyRow<Words>(row, own + staged_rows[bucket] * words, words);
        if (++staged_rows[bucket] == kStagedRows) {
            staged_rows[bucket] = 0;
            buckets_[bucket]->Append(own, kStagedRows * words * sizeof(uint64_t));
        }
    }
}

void PackedSorter::DealAny(std::span<const uint64_t> rows) {
    host::PollInterrupts();
    WithWords(words_, [&]<size_t Words>() { Deal<Words>(rows); });
}

void PackedSorter::EndDealing() {
    for (size_t bucket = buckets_.size(); bucket-- > 0;) {
        buckets_[bucket]->Append(&staged_[bucket * kStagedRows * words_],
                                 staged_rows_[bucket] * words_ * sizeof(uint64_t));
        if (buckets_[bucket]->size() > 0) {
            waiting_.push_back(std::move(buckets_[bucket]));
        }
    }
    buckets_.clear();
}

// Calls visit(offset) whenever `unsorted_` has the next of the bucket's rows, which end at that offset.
template <typename Visitor>
void PackedSorter::ReadBucket(const PagedBytes& bucket, Visitor visit) {
    for (uint64_t offset = 0; offset < bucket.size();) {
        host::PollInterrupts();
        unsorted_.resize(std::min(most_words_at_once_, (bucket.size() - offset) / sizeof(uint64_t)));
        bucket.Read(offset, unsorted_.data(), unsorted_.size() * sizeof(uint64_t));
        offset += unsorted_.size() * sizeof(uint64_t);
        visit(offset);
    }
}

// Returns false if the rows must stay together.
bool PackedSorter::DealAgain(PagedBytes& bucket) {
    Vector<uint64_t> first(words_);
    Vector<uint64_t> varying(words_);
    bucket.Read(0, first.data(), words_ * sizeof(uint64_t));
    ReadBucket(bucket, [&](uint64_t) { NoteVarying(unsorted_, first.data(), varying); });
    for (size_t word = 0; word < words_; ++word) {
        if (const uint64_t bits = varying[word] & plan_.together.MaskOf(word); bits != 0) {
            BeginDealing(word, bits,
                         static_cast<double>(bucket.size()) / static_cast<double>(words_ * sizeof(uint64_t)));
            ReadBucket(bucket, [&](uint64_t offset) {
                bucket.DiscardBefore(offset);
                DealAny(unsorted_);
            });
            unsorted_.clear();
            EndDealing();
            return true;
        }
    }
    return false;
}

std::span<uint64_t> PackedSorter::Next() {
    EndDealing();
    while (unsorted_.empty() && !waiting_.empty()) {
        // It stays listed while the pager may point at it.
        const size_t place = waiting_.size() - 1;
        PagedBytes& bucket = *waiting_.back();
        if (bucket.size() <= most_words_at_once_ * sizeof(uint64_t) || !DealAgain(bucket)) {
            unsorted_.resize(bucket.size() / sizeof(uint64_t));
            bucket.Read(0, unsorted_.data(), bucket.size());
        }
        Release(bucket);
        waiting_.erase(waiting_.begin() + static_cast<ptrdiff_t>(place));
    }
    const size_t size = unsorted_.size();
    sorted_.resize(std::max(size, sorted_.size()));
    Sort(unsorted_, sorted_.data());
    unsorted_.clear();
    return std::span(sorted_).first(size);
}

// Sets in `varying` the bits in which some row differs from `first`.
void PackedSorter::NoteVarying(std::span<const uint64_t> rows, const uint64_t* first,
                               std::span<uint64_t> varying) const {
    for (size_t word = 0; word < words_; ++word) {
        uint64_t bits = varying[word];
        for (size_t i = word; i < rows.size(); i += words_) {
            bits |= rows[i] ^ first[word];
        }
        varying[word] = bits;
    }
}

// Sorts the rows' numbers by a key made of the leading bits that vary, and then the rows that tie in that.
void PackedSorter::Sort(std::span<const uint64_t> rows, uint64_t* sorted) {
    const size_t count = rows.size() / words_;
    if (count <= kMostInsertedRows) {
        std::ranges::copy(rows, sorted);
        SortByInsertion({sorted, rows.size()});
        return;
    }
    Vector<uint64_t> varying(words_);
    NoteVarying(rows, rows.data(), varying);
    Vector<Item> space(2 * count);
    const std::span<Item> items = std::span(space).first(count);
    const int most_bits = std::min(32, 3 * static_cast<int>(std::bit_width(count)));
    int bits = 0;
    for (size_t word = 0; word < words_ && bits < most_bits; ++word) {
        const auto top = static_cast<int>(std::bit_width(varying[word]));
        const int width = std::min(top - std::countr_zero(varying[word]), most_bits - bits);
        for (uint32_t row = 0; row < count && width > 0; ++row) {
            const uint64_t digit = rows[row * words_ + word] << (64 - top) >> (64 - width);
            items[row] = {static_cast<uint32_t>(uint64_t{items[row].key} << width | digit), row};
        }
        bits += std::max(width, 0);
    }
    if (bits == 0) {
        std::ranges::copy(rows, sorted);
        return;
    }
    const Item* order = RadixSort(items, &space[count], 0, (uint64_t{1} << bits) - 1, host::PollInterrupts);
    WithWords(words_, [&]<size_t Words>() {
        const size_t words = Words != 0 ? Words : words_;
        for (size_t i = 0; i < count; ++i) {
            CopyRow<Words>(&rows[order[i].row * words], sorted + i * words, words);
        }
    });
    for (size_t first = 0, past = 1; past < count; first = past++) {
        if (order[past].key == order[first].key) {
            while (past < count && order[past].key == order[first].key) {
                ++past;
            }
            SortTies({sorted + first * words_, sorted + past * words_});
        }
    }
}

// The recursion ends, since each level uses up some of the bits that vary.
void PackedSorter::SortTies(std::span<uint64_t> rows) {
    if (rows.size() <= kMostInsertedRows * words_) {
        SortByInsertion(rows);
    } else {
        Sort(Vector<uint64_t>(rows.begin(), rows.end()), rows.data());
    }
}

void PackedSorter::SortByInsertion(std::span<uint64_t> rows) const {
    for (size_t next = words_; next < rows.size(); next += words_) {
        for (uint64_t* row = &rows[next];
             row != rows.data() && std::lexicographical_compare(row, row + words_, row - words_, row);
             row -= words_) {
            std::swap_ranges(row - words_, row, row);
        }
    }
}

}  // namespace acer
