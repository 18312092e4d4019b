// The random draws of a circuit's nodes, 64 worlds at a time.
//
// A draw is a uniform 64-bit number for each world, which is compared with a bound but never formed whole.
// The generator gives one bit of it for 64 worlds at once (a "plane"), highest bit first, and about eight
// planes decide the comparison in all 64. The generator is SplitMix64 (Steele, Lea and Flood, 2014) read at a
// position, so any word of any draw can be computed alone. Seeded answers depend on all of this, so it must
// never change.
#pragma once

#include <cstdint>

#include "inference/circuit/circuit.h"

namespace acer {

inline constexpr int kWorldsPerWord = 64;

// Without -mpopcnt, std::popcount is a library call.
inline int CountBits(uint64_t bits) {
    bits -= (bits >> 1) & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + ((bits >> 2) & 0x3333333333333333);
    return static_cast<int>((((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101) >> 56);
}

// Succeeds where the stream's number is at least `low` and less than `high`.
class Draw {
public:
    Draw(uint64_t stream, uint64_t low, uint64_t high) : stream_(stream), low_(low), high_(high) {}

    // Returns the worlds among `candidates`, a mask over word number `word`, in which the draw succeeds.
    uint64_t Successes(int64_t word, uint64_t candidates) const {
        const uint64_t below_high = Below(high_, word, candidates);
        return low_ == 0 ? below_high : below_high & ~Below(low_, word, below_high);
    }

private:
    uint64_t Below(uint64_t bound, int64_t word, uint64_t undecided) const {
        constexpr uint64_t kStride = 0x9e3779b97f4a7c15;
        // The loop's exit cannot be predicted, and costs more than a few planes too many.
        constexpr int kPlanesPerTest = 4;
        uint64_t position = stream_ + static_cast<uint64_t>(word) * 64 * kStride;
        uint64_t below = 0;
        while (undecided != 0 && bound != 0) {
#pragma GCC unroll 4
            for (int i = 0; i < kPlanesPerTest; ++i, bound <<= 1) {
                position += kStride;
                uint64_t differs = (position ^ (position >> 30)) * 0xbf58476d1ce4e5b9;
                differs = (differs ^ (differs >> 27)) * 0x94d049bb133111eb;
                const uint64_t bound_bit = -(bound >> 63);
                differs ^= (differs >> 31) ^ bound_bit;
                below |= undecided & differs & bound_bit;
                undecided &= ~differs;
            }
        }
        return below;
    }

    uint64_t stream_ = 0;
    uint64_t low_ = 0;
    uint64_t high_ = 0;
};

class Draws {
public:
    Draws(const Circuit& circuit, uint64_t seed) : circuit_(circuit), seed_(MixKey(0, seed)) {}

    // `node` is a kChance or kAlternative. The alternatives of a choice share a stream, and divide its range.
    Draw Of(uint32_t node);

private:
    void LayOut(ChoiceId choice);

    const Circuit& circuit_;
    uint64_t seed_;
    Vector<uint32_t> places_;  // by node: its place in alternatives_ plus one, or 0
    Vector<Draw> alternatives_;
};

}  // namespace acer
