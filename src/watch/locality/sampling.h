// Records how a watch's stored events were sampled. A refresh needs that to know whether inferring a region
// gives the same answers as inferring the whole type.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/assertion.h"

namespace acer {

// A set of flags. These numbers are stored, and release 0.1.0 had another use for 2.
enum class Sampling : uint8_t {
    kNone = 0,
    kSome = 1,         // some events are sampled
    kAcrossFirst = 4,  // how a rule runs depends on all values of dimension 0; see Across()
};

inline Sampling operator|(Sampling a, Sampling b) {
    return static_cast<Sampling>(static_cast<uint8_t>(a) | static_cast<uint8_t>(b));
}

inline bool Has(Sampling flags, Sampling wanted) {
    return (flags | wanted) == flags;
}

inline Sampling Across(size_t dimension) {
    ACER_ASSERT(dimension < 6);  // the flag must fit in a byte
    return static_cast<Sampling>(static_cast<uint8_t>(Sampling::kAcrossFirst) << dimension);
}

// Whether a region may be bounded in this dimension.
inline bool MayBound(Sampling flags, size_t dimension) {
    return !Has(flags, Across(dimension));
}

}  // namespace acer
