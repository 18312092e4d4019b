#include "cluster/encoding/code_map.h"

#include <numeric>

namespace acer {

// Raises `scale` until every key survives a round trip through an integer. False if no scale does that.
bool CodeMap::ScaleAll(std::span<const Key> keys, std::span<uint64_t> numbers) {
    for (size_t i = 0; i < keys.size();) {
        const std::optional<int64_t> digits = ScaleDecimal(keys[i], scale);
        if (!digits) {
            return false;
        }
        if (DecimalKey(*digits) == keys[i]) {
            numbers[i++] = IntegerKey(*digits);
        } else {
            ++scale;
            i = 0;
        }
    }
    return true;
}

CodeMap CodeMap::Encode(KeyKind kind, std::span<uint64_t> keys) {
    ACER_ASSERT(!keys.empty());
    CodeMap map;
    if (kind != KeyKind::kInteger) {
        map.method = kind == KeyKind::kFloat32 ? Method::kDecimal32 : Method::kDecimal;
        Vector<uint64_t> numbers(keys.size());
        if (map.ScaleAll(keys, numbers)) {
            std::ranges::copy(numbers, keys.begin());
        } else {
            map = {};
        }
    }

    uint64_t greatest = 0;
    map.base = kMaxKey;
    for (const uint64_t number : keys) {
        map.base = std::min(map.base, number);
        greatest = std::max(greatest, number);
    }
    uint64_t divisor = 0;
    for (uint64_t& number : keys) {
        number -= map.base;
        if (divisor != 1 && (divisor == 0 || number % divisor != 0)) {
            divisor = std::gcd(divisor, number);
        }
    }
    if (divisor > 1) {
        map.step = divisor;
        for (uint64_t& number : keys) {
            number /= divisor;
        }
    }
    map.max_code = (greatest - map.base) / map.step;
    return map;
}

std::optional<KeyInterval> CodeMap::CodesOf(KeyInterval keys) const {
    const KeyInterval held{KeyOf(0), KeyOf(max_code)};
    if (!keys.Overlaps(held)) {
        return std::nullopt;
    }
    // How many codes have a key of at most `key`, which is below the greatest.
    const auto count_up_to = [&](Key key) {
        if (method == Method::kKeys) {
            return (step == 1 ? key - base : (key - base) / step) + 1;
        }
        const auto is_past = [&](uint64_t code) { return KeyOf(code) > key; };
        // Rounding can put the guess off by one, or by more for float4, so it only narrows the search.
        const uint64_t guess = (IntegerKey(ScaleDecimal(key, scale).value_or(0)) - base) / step;
        const bool is_near = guess != 0 && guess < max_code && !is_past(guess - 1) && is_past(guess + 1);
        return FirstWhere(is_near ? KeyInterval{guess, guess + 1} : KeyInterval{0, max_code}, is_past)
            .value_or(0);
    };
    const KeyInterval codes{keys.low <= held.low ? 0 : count_up_to(keys.low - 1),
                            keys.high >= held.high ? max_code : count_up_to(keys.high) - 1};
    return codes.low <= codes.high ? std::optional(codes) : std::nullopt;
}

}  // namespace acer
