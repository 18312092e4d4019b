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
constexpr ptrdiff_t kPrefetchedWords = 16;
constexpr size_t kMostInsertedRows = 16;
// Of the memory, the rows being sorted take this part, and so do the chunks that are being filled.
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

}  // namespace

void RowPrefix::NumberRuns(const uint64_t* rows, size_t words, std::span<uint32_t> numbers) const {
    std::ranges::fill(numbers, 0);
    for (size_t word = 0; MaskOf(word) != 0; ++word) {
        const uint64_t mask = MaskOf(word);
        for (size_t row = 1; row < numbers.size(); ++row) {
            numbers[row] |= ((rows[row * words + word] ^ rows[(row - 1) * words + word]) & mask) != 0 ? 1 : 0;
        }
    }
    std::partial_sum(numbers.begin(), numbers.end(), numbers.begin());
}

PackedSorter::PackedSorter(const Plan& plan)
    : plan_(plan),
      words_(plan.words),
      dealt_(plan.together.value_or(RowPrefix(64 * words_))),
      chunk_words_(ChunkStore::kWords / words_ * words_),
      most_words_at_once_(std::clamp(plan.memory / kMemoryParts, kLeastBytesAtOnce, kMostBytesAtOnce) /
                          sizeof(uint64_t)),
      chunks_(plan.memory - std::min(plan.memory / 2, 4 * kMostBytesAtOnce),
              plan.expected_rows * static_cast<double>(words_ * sizeof(uint64_t))) {
    ACER_ASSERT(chunk_words_ > 0);
}

void PackedSorter::Add(std::span<const uint64_t> rows) {
    ACER_ASSERT(rows.size() % words_ == 0 && waiting_.empty());
    if (buckets_.empty() && static_cast<double>((unsorted_.size() + rows.size()) * sizeof(uint64_t)) <=
                                std::min(2 * kBucketBytes, 8.0 * static_cast<double>(most_words_at_once_))) {
        unsorted_.insert(unsorted_.end(), rows.begin(), rows.end());
        return;
    }
    if (buckets_.empty()) {
        BeginDealing(0, dealt_.MaskOf(0), plan_.expected_rows);
        DealAny(unsorted_);
        unsorted_.clear();
    }
    DealAny(rows);
}

// The digit begins at the highest of the `varying` bits.
void PackedSorter::BeginDealing(size_t word, uint64_t varying, double rows) {
    const double wanted =
        std::min(rows * static_cast<double>(words_ * sizeof(uint64_t)) / kBucketBytes, 0x1p30);
    const size_t most = std::max<size_t>(plan_.memory / kMemoryParts / sizeof(uint64_t) / chunk_words_, 16);
    const auto top = static_cast<int>(std::bit_width(varying));
    const int bits_above_ties = std::max(top - std::countr_zero(dealt_.MaskOf(word)), 0);
    const int width = std::min({std::max(static_cast<int>(std::bit_width(static_cast<size_t>(wanted))), 2),
                                static_cast<int>(std::bit_width(most)) - 1, kMostDigitBits, bits_above_ties});
    digit_ = {word, top - width, width};
    buckets_.resize(size_t{1} << width);
    rooms_.assign(buckets_.size(), {nullptr, nullptr});
}

template <size_t Words>
void PackedSorter::Deal(std::span<const uint64_t> rows) {
    const size_t words = Words != 0 ? Words : words_;
    const Digit digit = digit_;
    const uint64_t last = buckets_.size() - 1;
    Room* rooms = rooms_.data();
    for (const uint64_t* row = rows.data(); row != rows.data() + rows.size(); row += words) {
        const size_t bucket = row[digit.word] >> (digit.shift % 64) & last;
        if (rooms[bucket].next == rooms[bucket].end) [[unlikely]] {
            ReplaceChunk(bucket);
        }
        uint64_t* place = std::exchange(rooms[bucket].next, rooms[bucket].next + words);
        __builtin_prefetch(place + std::min(kPrefetchedWords, rooms[bucket].end - place), 1);
        CopyRow<Words>(row, place, words);
    }
}

void PackedSorter::DealAny(std::span<const uint64_t> rows) {
    host::PollInterrupts();
    WithWords(words_, [&]<size_t Words>() { Deal<Words>(rows); });
}

void PackedSorter::CloseChunk(size_t bucket) {
    if (const Room room = rooms_[bucket]; room.end != nullptr) {
        uint64_t* chunk = room.end - chunk_words_;
        // The whole chunk may be written to a file.
        std::fill(room.next, chunk + ChunkStore::kWords, 0);
        buckets_[bucket].words += room.next - chunk;
        buckets_[bucket].chunks.push_back(chunks_.Keep(chunk));
    }
}

void PackedSorter::ReplaceChunk(size_t bucket) {
    CloseChunk(bucket);
    uint64_t* chunk = chunks_.Open();
    rooms_[bucket] = {chunk, chunk + chunk_words_};
}

void PackedSorter::EndDealing() {
    for (size_t bucket = buckets_.size(); bucket-- > 0;) {
        CloseChunk(bucket);
        if (buckets_[bucket].words > 0) {
            waiting_.push_back(std::move(buckets_[bucket]));
        }
    }
    buckets_.clear();
}

// Moves the bucket's last chunks to `unsorted_`.
void PackedSorter::Take(Bucket& bucket, size_t most_words) {
    host::PollInterrupts();
    unsorted_.resize(std::min(bucket.words, most_words));
    size_t taken = 0;
    while (!bucket.chunks.empty()) {
        const size_t words = bucket.words - (bucket.chunks.size() - 1) * chunk_words_;
        if (taken + words > unsorted_.size()) {
            break;
        }
        chunks_.Read(bucket.chunks.back(), words, &unsorted_[taken]);
        chunks_.Free(bucket.chunks.back());
        bucket.chunks.pop_back();
        bucket.words -= words;
        taken += words;
    }
    unsorted_.resize(taken);
}

// Replaces the next bucket by smaller ones. Returns false if it is uniform.
bool PackedSorter::DealAgain() {
    Bucket& bucket = waiting_.back();
    Vector<uint64_t> first(words_);
    Vector<uint64_t> varying(words_);
    Vector<uint64_t> rows(chunk_words_);
    chunks_.Read(bucket.chunks.front(), words_, first.data());
    for (size_t chunk = 0; chunk < bucket.chunks.size(); ++chunk) {
        host::PollInterrupts();
        rows.resize(std::min(chunk_words_, bucket.words - chunk * chunk_words_));
        chunks_.Read(bucket.chunks[chunk], rows.size(), rows.data());
        NoteVarying(rows, first.data(), varying);
    }
    for (size_t word = 0; word < words_; ++word) {
        if (const uint64_t bits = varying[word] & dealt_.MaskOf(word); bits != 0) {
            BeginDealing(word, bits, static_cast<double>(bucket.words) / static_cast<double>(words_));
            while (bucket.words > 0) {
                Take(bucket, kLeastBytesAtOnce / sizeof(uint64_t));
                DealAny(unsorted_);
            }
            unsorted_.clear();
            waiting_.pop_back();
            EndDealing();
            return true;
        }
    }
    bucket.is_uniform = true;
    return false;
}

std::span<uint64_t> PackedSorter::Next() {
    EndDealing();
    while (unsorted_.empty() && !waiting_.empty()) {
        if (waiting_.back().words <= most_words_at_once_ || waiting_.back().is_uniform || !DealAgain()) {
            Take(waiting_.back(), most_words_at_once_);
            waiting_.resize(waiting_.size() - (waiting_.back().words == 0 ? 1 : 0));
        }
    }
    sorted_.resize(unsorted_.size());
    Sort(unsorted_, sorted_.data());
    unsorted_.clear();
    return sorted_;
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

// Sorts by the leading bits that vary, and then the rows that tie in those. It may change `rows`.
void PackedSorter::Sort(std::span<uint64_t> rows, uint64_t* sorted) {
    const size_t count = rows.size() / words_;
    Vector<uint64_t> varying(words_);
    NoteVarying(rows, rows.data(), varying);
    const int most_bits = std::min(32, 3 * static_cast<int>(std::bit_width(count)));
    if (count <= kMostInsertedRows || std::ranges::max(varying) == 0) {
        std::ranges::copy(rows, sorted);
        SortByInsertion({sorted, rows.size()});
    } else if (words_ == 1) {
        SortWords(rows, varying[0], most_bits, sorted);
    } else {
        SortRows(rows, varying, most_bits, sorted);
    }
}

void PackedSorter::SortWords(std::span<uint64_t> rows, uint64_t varying, int most_bits, uint64_t* sorted) {
    const auto top = static_cast<int>(std::bit_width(varying));
    const int shift = std::max(top - most_bits, std::countr_zero(varying));
    const uint64_t* result = RadixSort(
        rows, sorted, top - shift, [=](uint64_t row) { return row >> shift; }, host::PollInterrupts);
    if (result != sorted) {
        std::copy_n(result, rows.size(), sorted);
    }
    SortTies({sorted, rows.size()}, shift, sorted);
}

// What is sorted is a word for each row, with its leading bits above its number.
void PackedSorter::SortRows(std::span<const uint64_t> rows, std::span<const uint64_t> varying, int most_bits,
                            uint64_t* sorted) {
    constexpr int kNumberBits = 32;
    const size_t count = rows.size() / words_;
    RawVector<uint64_t> space(2 * count);
    const std::span<uint64_t> items = std::span(space).first(count);
    std::iota(items.begin(), items.end(), 0);
    int bits = 0;
    for (size_t word = 0, words = words_; word < words && bits < most_bits; ++word) {
        const auto top = static_cast<int>(std::bit_width(varying[word]));
        const int width = std::min(top - std::countr_zero(varying[word]), most_bits - bits);
        for (size_t row = 0; row < count && width > 0; ++row) {
            items[row] |= rows[row * words + word] << (64 - top) >> (64 - width) << (64 - bits - width);
        }
        bits += std::max(width, 0);
    }
    const uint64_t* order = RadixSort(
        items, &space[count], bits, [=](uint64_t item) { return item >> (64 - bits); }, host::PollInterrupts);
    WithWords(words_, [&]<size_t Words>() {
        const size_t words = Words != 0 ? Words : words_;
        for (size_t i = 0; i < count; ++i) {
            CopyRow<Words>(&rows[static_cast<uint32_t>(order[i]) * words], sorted + i * words, words);
        }
    });
    SortTies({order, count}, kNumberBits, sorted);
}

// The rows are in the order of their keys, but for the lowest `shift` bits of those. The recursion ends,
// since each level uses up some of the bits that vary.
void PackedSorter::SortTies(std::span<const uint64_t> keys, int shift, uint64_t* rows) {
    for (size_t first = 0, past = 1; past < keys.size(); first = past++) {
        if ((keys[past] ^ keys[first]) >> shift != 0) [[likely]] {
            continue;
        }
        while (past < keys.size() && (keys[past] ^ keys[first]) >> shift == 0) {
            ++past;
        }
        const std::span tied(rows + first * words_, rows + past * words_);
        if (past - first <= kMostInsertedRows) {
            SortByInsertion(tied);
        } else {
            Vector<uint64_t> copy(tied.begin(), tied.end());
            Sort(copy, tied.data());
        }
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
