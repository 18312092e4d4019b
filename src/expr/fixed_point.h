// FixedPoint holds a numeric of few digits as an integer and a scale, and packs it into one by-value Datum.
#pragma once

#include <cstdint>

#include "pg/runtime/server.h"

namespace acer {

struct FixedPoint {
    // Stands for a numeric that is too long, toasted, infinite or NaN.
    static constexpr Datum kUnfit = 0xff;
    // Only the scale says so, which leaves the digits free for some other use.
    static bool IsUnfit(Datum packed) { return (packed & kUnfit) == kUnfit; }

    // Raises no error.
    static Datum PackNumeric(Datum numeric);
    static FixedPoint Unpack(Datum packed) {
        return {static_cast<int64_t>(packed) >> 8, static_cast<int>(packed & 0xff)};
    }
    Datum Pack() const {
        const Datum packed = static_cast<Datum>(digits) << 8 | scale;
        return scale < static_cast<int>(kUnfit) && Unpack(packed).digits == digits ? packed : kUnfit;
    }

    // Raises the scale to at least `least`, and keeps the value. False on overflow.
    bool Widen(int least) {
        for (; scale < least; ++scale) {
            if (__builtin_mul_overflow(digits, 10, &digits)) {
                return false;
            }
        }
        return true;
    }

    int64_t digits;
    int scale;  // the value is digits / 10^scale
};

}  // namespace acer
