// A Key is the 64-bit integer that the index compares in place of a column value. Keys are stored on disk, so
// the results of these functions must never change.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

namespace acer {

using Key = uint64_t;

inline constexpr Key kMaxKey = std::numeric_limits<Key>::max();
inline constexpr Key kSignBit = Key{1} << 63;

// What a column's keys stand for.
enum class KeyKind : uint8_t {
    kInteger,  // IntegerKey()
    kFloat,    // FloatKey() of a double
    kFloat32,  // FloatKey() of a float
    kDecimal,  // ParseDecimal()
    kString,   // HashString(): equal values have equal keys, and their order means nothing
};

constexpr Key IntegerKey(int64_t value) {
    return static_cast<Key>(value) ^ kSignBit;
}

constexpr int64_t IntegerOf(Key key) {
    return static_cast<int64_t>(key ^ kSignBit);
}

// In IEEE's total order this many NaNs precede -infinity. Subtracting it wraps them round to the top.
inline constexpr Key kNegativeNans = (Key{1} << 52) - 1;

// One key for each bit pattern, in PostgreSQL's order: -0 is next to 0, and all NaNs follow infinity.
constexpr Key FloatKey(double value) {
    const Key bits = std::bit_cast<Key>(value);
    return ((bits & kSignBit) != 0 ? ~bits : bits | kSignBit) - kNegativeNans;
}

constexpr double FloatOf(Key key) {
    const Key ordered = key + kNegativeNans;
    return std::bit_cast<double>((ordered & kSignBit) != 0 ? ordered ^ kSignBit : ~ordered);
}

// The powers of ten that a double holds exactly.
inline constexpr int kMaxPowerOfTen = 22;
inline constexpr auto kPowersOfTen = [] {
    std::array<double, kMaxPowerOfTen + 1> powers{1};
    for (size_t i = 1; i < powers.size(); ++i) {
        powers[i] = powers[i - 1] * 10;
    }
    return powers;
}();

// The key of a numeric. A double tells apart all decimals of up to 15 digits, with room between them. Such a
// "short" decimal has the key of the nearest double, and shares it with no other number. A longer one is cut
// to 15 digits and takes the next key away from zero. So comparing keys with that of a short decimal is
// exact.
struct Decimal {
    Key key;
    size_t scale;  // digits after the point
    bool is_short;
};

// Reads [-]digits[.digits], NaN, Infinity or -Infinity.
Decimal ParseDecimal(std::string_view text);
bool IsShortDecimal(Key key);

// A short decimal times 10^scale, if that is below 10^15.
inline std::optional<int64_t> ScaleDecimal(Key key, uint32_t scale) {
    if (scale > kMaxPowerOfTen) {
        return std::nullopt;
    }
    const double scaled = FloatOf(key) * kPowersOfTen[scale];
    if (std::abs(scaled) < 1e15) {
        return static_cast<int64_t>(scaled + std::copysign(0.5, scaled));
    }
    return std::nullopt;
}

Key HashString(std::string_view bytes);

}  // namespace acer
