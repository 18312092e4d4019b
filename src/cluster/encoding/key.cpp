#include "cluster/encoding/key.h"

#include <algorithm>
#include <charconv>

namespace acer {
namespace {

constexpr int kShortDigits = 15;
// Beyond 10^±300 a double runs out of range or of precision.
constexpr int64_t kShortExponent = 300;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// digits * 10^exponent, correctly rounded.
double NearestDouble(int64_t digits, int64_t exponent) {
    if (exponent <= 0 && exponent >= -kMaxPowerOfTen) {
        return static_cast<double>(digits) / kPowersOfTen[-exponent];
    }
    std::array<char, 48> text{};
    char* end = std::to_chars(text.data(), text.data() + 20, digits).ptr;
    *end++ = 'e';
    end = std::to_chars(end, end + 20, exponent).ptr;
    double value = 0;
    std::from_chars(text.data(), end, value);
    return value;
}

uint64_t BigEndian(std::string_view bytes) {
    uint64_t word = 0;
    for (const char byte : bytes) {
        word = word << 8 | static_cast<uint8_t>(byte);
    }
    return word;
}

uint64_t Mix(uint64_t state) {
    state *= 0x9E3779B97F4A7C15;
    return state ^ (state >> 32);
}

}  // namespace

Decimal ParseDecimal(std::string_view text) {
    if (text == "NaN") {
        return {FloatKey(std::numeric_limits<double>::quiet_NaN()), 0, true};
    }
    const bool negative = text.starts_with('-');
    text.remove_prefix(negative ? 1 : 0);
    if (text == "Infinity") {
        return {FloatKey(negative ? -kInfinity : kInfinity), 0, true};
    }

    const size_t point = text.find('.');
    const size_t scale = point == std::string_view::npos ? 0 : text.size() - point - 1;
    int64_t digits = 0;
    int significant = 0;
    int64_t exponent = -static_cast<int64_t>(scale);
    bool is_short = true;
    for (const char digit : text) {
        if (digit == '.') {
            continue;
        }
        if (significant < kShortDigits) {
            digits = digits * 10 + (digit - '0');
            significant += digits != 0 ? 1 : 0;
        } else {
            is_short = is_short && digit == '0';
            ++exponent;
        }
    }
    if (digits == 0) {
        return {FloatKey(0), scale, true};
    }

    double magnitude = 0;
    if (significant + exponent > kShortExponent) {
        magnitude = NearestDouble(1, kShortExponent);
        is_short = false;
    } else if (significant + exponent <= -kShortExponent) {
        is_short = false;
    } else {
        magnitude = NearestDouble(digits, exponent);
    }
    if (!is_short) {
        magnitude = std::nextafter(magnitude, kInfinity);
    }
    return {FloatKey(negative ? -magnitude : magnitude), scale, is_short};
}

bool IsShortDecimal(Key key) {
    const double value = FloatOf(key);
    if (!std::isnormal(value)) {
        return std::fpclassify(value) != FP_SUBNORMAL;
    }
    std::array<char, 32> text{};
    char* end =
        std::to_chars(text.data(), text.data() + text.size(), std::abs(value), std::chars_format::scientific)
            .ptr;
    return std::find(text.data(), end, 'e') - text.data() <= kShortDigits + 1;
}

Key HashString(std::string_view bytes) {
    uint64_t state = bytes.size();
    while (bytes.size() >= sizeof(uint64_t)) {
        state = Mix(Mix(state) ^ BigEndian(bytes.substr(0, sizeof(uint64_t))));
        bytes.remove_prefix(sizeof(uint64_t));
    }
    return Mix(Mix(Mix(state) ^ BigEndian(bytes)));
}

}  // namespace acer
