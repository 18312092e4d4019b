// A Selection is a subset of a cluster's rows, as one bit mask for each chunk of 256 rows.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <span>

#include "base/vector.h"

namespace acer {

inline constexpr uint32_t kWordRows = 64;
inline constexpr uint32_t kChunkWords = 4;
inline constexpr uint32_t kChunkRows = kWordRows * kChunkWords;

using ChunkMask = std::array<uint64_t, kChunkWords>;

struct SelectedChunk {
    ChunkMask mask;
    uint32_t chunk;

    bool empty() const { return (mask[0] | mask[1] | mask[2] | mask[3]) == 0; }
};

// In ascending order. A chunk that is not listed costs nothing; one that is listed may be empty.
using Selection = Vector<SelectedChunk>;

// Adds the rows from `begin` up to `end`. They may overlap the last word selected, but no earlier one.
inline void SelectRows(Selection& selection, uint32_t begin, uint32_t end) {
    while (begin < end) {
        const uint32_t chunk = begin / kChunkRows;
        if (selection.empty() || selection.back().chunk != chunk) {
            selection.push_back({{}, chunk});
        }
        if (begin % kChunkRows == 0 && end - begin >= kChunkRows) {
            selection.back().mask.fill(~uint64_t{0});
            begin += kChunkRows;
            continue;
        }
        const uint32_t shift = begin % kWordRows;
        const uint32_t count = std::min(end - begin, kWordRows - shift);
        selection.back().mask[begin / kWordRows % kChunkWords] |= ~uint64_t{0} >> (kWordRows - count)
                                                                                      << shift;
        begin += count;
    }
}

// Keeps the rows that are also in `other`.
inline void IntersectSelection(Selection& selection, const Selection& other) {
    auto next = other.begin();
    for (SelectedChunk& selected : selection) {
        while (next != other.end() && next->chunk < selected.chunk) {
            ++next;
        }
        const bool listed = next != other.end() && next->chunk == selected.chunk;
        for (uint32_t word = 0; word < kChunkWords; ++word) {
            selected.mask[word] &= listed ? next->mask[word] : 0;
        }
    }
}

template <typename Visitor>
void ForEachRow(const SelectedChunk& selected, Visitor visit) {
    for (uint32_t word = 0; word < kChunkWords; ++word) {
        const uint32_t first = selected.chunk * kChunkRows + word * kWordRows;
        for (uint64_t bits = selected.mask[word]; bits != 0; bits &= bits - 1) {
            visit(first + std::countr_zero(bits));
        }
    }
}

template <typename Visitor>
void ForEachRow(const Selection& selection, Visitor visit) {
    for (const SelectedChunk& selected : selection) {
        ForEachRow(selected, visit);
    }
}

// Lists the selected rows in `space`. Most words have few bits or none, and a branch on that would be
// mispredicted, so two rows are written for each word whether they exist or not.
inline std::span<uint32_t> ListRows(std::span<const SelectedChunk> selection, Vector<uint32_t>& space) {
    size_t count = 0;
    for (const SelectedChunk& selected : selection) {
        if (space.size() <= count + kChunkRows) {
            space.resize(2 * (count + kChunkRows));
        }
        if ((selected.mask[0] & selected.mask[1] & selected.mask[2] & selected.mask[3]) == ~uint64_t{0}) {
            std::iota(&space[count], &space[count + kChunkRows], selected.chunk * kChunkRows);
            count += kChunkRows;
            continue;
        }
        for (uint32_t word = 0; word < kChunkWords; ++word) {
            const uint32_t first = selected.chunk * kChunkRows + word * kWordRows;
            uint64_t bits = selected.mask[word];
            const auto take = [&] {
                space[count] = first + std::countr_zero(bits | uint64_t{1} << 63);
                count += bits != 0 ? 1 : 0;
                bits &= bits - 1;
            };
            take();
            do {
                take();
            } while (bits != 0);
        }
    }
    return std::span(space).first(count);
}

// Whether the rows ascend, and the blocks of `block_rows` that they span have `least` of them on average.
inline bool AreDense(std::span<const uint32_t> rows, uint32_t block_rows, size_t least) {
    if (rows.empty() || rows.size() < least * (rows.back() / block_rows - rows.front() / block_rows + 1)) {
        return false;
    }
    uint32_t descents = 0;  // a loop with no early exit is vectorized
    for (size_t i = 1; i < rows.size(); ++i) {
        descents |= rows[i] <= rows[i - 1] ? 1 : 0;
    }
    return descents == 0;
}

// Calls visit(first, run) for each run of ascending `rows` that lie in one block. It begins at rows[first].
template <typename Visitor>
void ForEachRun(std::span<const uint32_t> rows, uint32_t block_rows, Visitor visit) {
    for (size_t first = 0, past = 0; first < rows.size(); first = past) {
        const uint32_t end = (rows[first] / block_rows + 1) * block_rows;
        past = std::min<size_t>(rows.size(), first + (end - rows[first]));
        // A block is often wanted whole, and then needs no search.
        if (rows[past - 1] >= end) {
            past = std::lower_bound(&rows[first], &rows[past - 1], end) - rows.data();
        }
        visit(first, rows.subspan(first, past - first));
    }
}

}  // namespace acer
