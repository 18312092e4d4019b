#include "cluster/encoding/range_bitmap.h"

namespace acer {
namespace {

// Past this many intervals it is cheaper to put each row's code together and look it up.
constexpr size_t kMaxKernelIntervals = 64;
// This many slices decide nearly every chunk, so they are compared without a test for an early exit, which
// would be mispredicted.
constexpr int kSurelyReadSlices = 12;
constexpr int kSlicesBetweenTests = 4;
// With this many rows wanted from each chunk, transposing it is cheaper than putting each code together.
constexpr size_t kDenseChunkRows = 16;

// Compiles to one AVX2 register, or to whatever vectors the baseline processor has.
using Lanes = uint64_t __attribute__((vector_size(sizeof(ChunkMask))));

// Keeps the rows whose code is at most `bound` (at least, if !AtMost). `bound` has a word of all zeros or all
// ones for each of its bits. A row is undecided while all its bits so far equal the bound's, and the first
// bit that differs decides it.
template <bool AtMost>
[[gnu::always_inline]] inline void KeepSide(const uint8_t* slices, int width, const uint64_t* bound,
                                            Lanes& rows) {
    Lanes undecided = rows;
    for (int next = 0, stop = kSurelyReadSlices;; stop += kSlicesBetweenTests) {
        for (; next < std::min(stop, width); ++next) {
            Lanes slice;
            std::memcpy(&slice, slices + next * sizeof(slice), sizeof(slice));
            const Lanes decided = undecided & (slice ^ bound[next]);
            rows &= ~(decided & (AtMost ? slice : ~slice));
            undecided ^= decided;
        }
        if (next == width || (undecided[0] | undecided[1] | undecided[2] | undecided[3]) == 0) {
            return;
        }
    }
}

// A comparison of chunks with a set of codes.
class Comparison {
public:
    Comparison(IntervalSpan codes, int width) : codes_(codes), width_(width) {
        bounds_.reserve(2 * codes.size() * width);
        for (const KeyInterval& interval : codes) {
            for (const uint64_t bound : {interval.low, interval.high}) {
                for (int bit = width - 1; bit >= 0; --bit) {
                    bounds_.push_back(0 - (bound >> bit & 1));
                }
            }
        }
    }

    [[gnu::always_inline]] void Apply(const uint8_t* slices, ChunkMask& rows) const {
        Lanes passed{};
        const uint64_t* bounds = bounds_.data();
        for (const KeyInterval& interval : codes_) {
            Lanes inside;
            std::memcpy(&inside, rows.data(), sizeof(inside));
            if (interval.low != 0) {
                KeepSide<false>(slices, width_, bounds, inside);
            }
            if (std::countr_one(interval.high) < width_) {
                KeepSide<true>(slices, width_, bounds + width_, inside);
            }
            passed |= inside;
            bounds += 2 * static_cast<size_t>(width_);
        }
        std::memcpy(rows.data(), &passed, sizeof(passed));
    }

private:
    IntervalSpan codes_;
    int width_;
    Vector<uint64_t> bounds_;
};

uint64_t CodeOf(const uint8_t* slices, int width, uint32_t row) {
    const uint8_t* words = slices + row / kWordRows * sizeof(uint64_t);
    uint64_t code = 0;
    for (int slice = 0; slice < width; ++slice) {
        code = code << 1 | (Load<uint64_t>(words + slice * sizeof(ChunkMask)) >> row % kWordRows & 1);
    }
    return code;
}

// Transposes each square of `Side` by `Side` bits that lies across the words, by swapping the corners of ever
// smaller blocks. Only the first `width` words of the result are valid.
template <typename Word, size_t Side>
[[gnu::always_inline]] inline void Transpose(std::array<Word, Side>& squares, uint32_t width = Side) {
#pragma GCC unroll 6
    for (uint32_t half = Side / 2; half != 0; half /= 2) {
        const uint64_t low_halves = ~uint64_t{0} / ((uint64_t{1} << half) + 1);
        for (uint32_t top = 0; top < width; top += 2 * half) {
            for (uint32_t i = top; i < top + half; ++i) {
                const Word difference = ((squares[i] >> half) ^ squares[i + half]) & low_halves;
                squares[i] ^= difference << half;
                squares[i + half] ^= difference;
            }
        }
    }
}

// The codes of some rows of one chunk, by transposing all of it. `width` is at most `Side`.
template <size_t Side>
void DecodeChunk(const uint8_t* slices, int width, std::span<const uint32_t> rows,
                 uint64_t* __restrict codes) {
    std::array<Lanes, Side> squares;  // NOLINT(*-member-init): filled at once
    for (int bit = 0; bit < static_cast<int>(Side); ++bit) {
        squares[bit] = Lanes{};
        if (bit < width) {
            std::memcpy(&squares[bit], slices + (width - 1 - bit) * sizeof(Lanes), sizeof(Lanes));
        }
    }
    Transpose(squares);
    if (rows.size() == kChunkRows) {
        for (uint32_t first = 0; first < kChunkRows; first += Side) {
            for (uint32_t i = 0; i < Side; ++i) {
                *codes++ = squares[i][first / kWordRows] >> first % kWordRows & ~uint64_t{0} >> (64 - Side);
            }
        }
        return;
    }
    for (const uint32_t row : rows) {
        *codes++ = squares[row % Side][row / kWordRows % kChunkWords] >> (row % kWordRows / Side * Side) &
                   ~uint64_t{0} >> (64 - Side);
    }
}

void CompareRowByRow(const uint8_t* slices, int width, IntervalSpan codes, ChunkMask& rows) {
    ForEachRow(SelectedChunk{rows, 0}, [&](uint32_t row) {
        const uint64_t code = CodeOf(slices, width, row);
        if (Overlapping(codes, {code, code}).empty()) {
            rows[row / kWordRows] &= ~(uint64_t{1} << row % kWordRows);
        }
    });
}

}  // namespace

uint32_t WriteRangeBitmap(std::span<const uint64_t> codes, int width, Bytes& out) {
    ACER_ASSERT(width == 64 || std::ranges::all_of(codes, [&](uint64_t code) { return code >> width == 0; }));
    if (width == 0) {
        return 0;
    }
    const uint32_t offset = Align(out, sizeof(ChunkMask));
    const size_t chunk_size = width * sizeof(ChunkMask);
    out.resize(offset + DivideUp(codes.size(), kChunkRows) * chunk_size);
    for (size_t first = 0; first < codes.size(); first += kWordRows) {
        std::array<uint64_t, kWordRows> square{};
        std::copy_n(&codes[first], std::min<size_t>(kWordRows, codes.size() - first), square.begin());
        Transpose(square, width);
        const size_t word = first / kWordRows % kChunkWords;
        uint8_t* slices = &out[offset + first / kChunkRows * chunk_size + word * sizeof(uint64_t)];
        for (int slice = 0; slice < width; ++slice) {
            std::memcpy(slices + slice * sizeof(ChunkMask), &square[width - 1 - slice], sizeof(uint64_t));
        }
    }
    return offset;
}

void RangeBitmap::Filter(IntervalSpan codes, Kernel kernel, Selection& selection) const {
    Vector<SelectedChunk*> occupied(selection.size());
    size_t count = 0;
    for (SelectedChunk& selected : selection) {
        occupied[count] = &selected;
        count += selected.empty() ? 0 : 1;
    }
    const auto for_each_chunk = [&](auto compare) {
        source_.ReadEach(
            count, chunk_size(), std::min(width_, kSurelyReadSlices) * sizeof(ChunkMask),
            [&](size_t i) { return ChunkOffset(occupied[i]->chunk); },
            [&](size_t i, const uint8_t* slices) { compare(slices, occupied[i]->mask); });
    };
    if (codes.size() > kMaxKernelIntervals) {
        for_each_chunk(
            [&](const uint8_t* slices, ChunkMask& rows) { CompareRowByRow(slices, width_, codes, rows); });
        return;
    }
    const Comparison comparison(codes, width_);
    for_each_chunk([&](const uint8_t* slices, ChunkMask& rows) {
        RunWithKernel(kernel, [&comparison, slices, &rows] { comparison.Apply(slices, rows); });
    });
}

Vector<uint64_t> RangeBitmap::Get(std::span<const uint32_t> rows, Kernel kernel) const {
    Vector<uint64_t> codes(rows.size());
    if (width_ == 0) {
        return codes;
    }
    if (AreDense(rows, kChunkRows, kDenseChunkRows)) {
        ForEachRun(rows, kChunkRows, [&](size_t first, std::span<const uint32_t> run) {
            const uint8_t* slices = source_.Read(ChunkOffset(run.front() / kChunkRows), chunk_size());
            RunWithKernel(kernel, [slices, width = width_, run, out = &codes[first]] {
                width <= 8    ? DecodeChunk<8>(slices, width, run, out)
                : width <= 16 ? DecodeChunk<16>(slices, width, run, out)
                : width <= 32 ? DecodeChunk<32>(slices, width, run, out)
                              : DecodeChunk<64>(slices, width, run, out);
            });
        });
        return codes;
    }
    source_.ReadEach(
        rows.size(), chunk_size(), chunk_size(), [&](size_t i) { return ChunkOffset(rows[i] / kChunkRows); },
        [&](size_t i, const uint8_t* slices) { codes[i] = CodeOf(slices, width_, rows[i] % kChunkRows); });
    return codes;
}

}  // namespace acer
