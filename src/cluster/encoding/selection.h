// A Selection is a subset of a cluster's rows, as one bit mask for each chunk of 256 rows.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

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

}  // namespace acer
