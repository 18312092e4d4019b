#include "cluster/encoding/key_list.h"

#include <bitset>

#include "base/radix_sort.h"

namespace acer {
namespace {

// An entry has its code above so many bits of its chunk.
constexpr int kChunkBits = 8;
constexpr size_t kMostChunks = size_t{1} << kChunkBits;

// Fewer chunks are compared as quickly as a list is opened.
constexpr size_t kFewestChunks = 16;
// Narrower codes are not worth sorting to find out whether they are sparse.
constexpr int kLeastWidth = 12;
// The average code must be in at most this part of the chunks.
constexpr size_t kChunkParts = 8;
// Each code that is sought costs about as much as comparing this many chunks.
constexpr uint64_t kChunksPerCode = 4;

RawVector<uint64_t> EntriesOf(std::span<const uint64_t> codes, int width) {
    ACER_ASSERT(codes.size() <= kMostChunks * kChunkRows);
    RawVector<uint64_t> entries(codes.size());
    RawVector<uint64_t> spare(codes.size());
    for (size_t row = 0; row < codes.size(); ++row) {
        entries[row] = codes[row] << kChunkBits | row / kChunkRows;
    }
    const auto code_of = [](uint64_t entry) { return entry >> kChunkBits; };
    if (RadixSort(std::span(entries), spare.data(), width, code_of, host::PollInterrupts) != entries.data()) {
        entries.swap(spare);
    }
    entries.erase(std::unique(entries.begin(), entries.end()), entries.end());
    return entries;
}

}  // namespace

bool WriteKeyList(std::span<const uint64_t> codes, int width, Bytes& out) {
    const size_t chunks = DivideUp(codes.size(), kChunkRows);
    if (chunks < kFewestChunks || width < kLeastWidth || width >= 64 - kChunkBits) {
        return false;
    }
    const RawVector<uint64_t> entries = EntriesOf(codes, width);
    size_t distinct_codes = 1;
    for (size_t i = 1; i < entries.size(); ++i) {
        distinct_codes += (entries[i] ^ entries[i - 1]) >> kChunkBits != 0 ? 1 : 0;
    }
    if (entries.size() * kChunkParts > distinct_codes * chunks) {
        return false;
    }
    const size_t offset = out.size();
    out.resize(offset + sizeof(KeyList::Header));
    const KeyList::Header header{static_cast<uint32_t>(entries.size()), WriteSequence(entries, out)};
    std::memcpy(&out[offset], &header, sizeof(header));
    return true;
}

bool KeyList::Pays(IntervalSpan codes, const Selection& selection) {
    uint64_t count = 0;
    for (const KeyInterval& interval : codes) {
        count += std::min<uint64_t>(interval.high - interval.low, kMostChunks) + 1;
    }
    return selection.size() >= kFewestChunks && count * kChunksPerCode <= selection.size();
}

KeyList::Header KeyList::ReadHeader(ByteSource& source, size_t offset) {
    const auto header = Load<Header>(source.Read(offset, sizeof(Header)));
    CheckStored(header.count != 0 && header.count <= kMostChunks * kChunkRows,
                "A list of keys has an impossible size.");
    return header;
}

KeyList::KeyList(ByteSource& source, size_t offset)
    : header_(ReadHeader(source, offset)), entries_(source, header_.entries, header_.count) {}

void KeyList::Narrow(IntervalSpan codes, Selection& selection) const {
    std::bitset<kMostChunks> has_code;
    uint32_t frames_below = 0;
    for (const KeyInterval& interval : codes) {
        const uint64_t least = interval.low << kChunkBits;
        frames_below = entries_.FramesBelow(least, frames_below);
        // The first entry that is wanted lies in the last of those frames, or begins the next.
        const uint32_t past = std::min(frames_below * kFrameRows, header_.count);
        const auto is_reached = [&](uint64_t number) { return entries_.Get(number) >= least; };
        uint64_t number =
            past == 0
                ? 0
                : FirstWhere({uint64_t{frames_below - 1} * kFrameRows, past - 1}, is_reached).value_or(past);
        for (; number < header_.count && entries_.Get(number) >> kChunkBits <= interval.high; ++number) {
            has_code.set(entries_.Get(number) % kMostChunks);
        }
    }
    for (SelectedChunk& selected : selection) {
        selected.mask = has_code[selected.chunk] ? selected.mask : ChunkMask{};
    }
}

bool KeyList::Lists(std::span<const uint64_t> codes, int width) const {
    const RawVector<uint64_t> expected = EntriesOf(codes, width);
    uint32_t number = 0;
    return expected.size() == header_.count &&
           std::ranges::all_of(expected, [&](uint64_t entry) { return entries_.Get(number++) == entry; });
}

}  // namespace acer
