// CodeMap maps the keys of one column of one cluster to small codes, without loss and preserving order.
//
// A code is (key - base) / step. Floats that are all short decimals (key.h) are first scaled to integers, so
// that prices need as few bitmap slices as the same number of cents would.
#pragma once

#include <span>

#include "cluster/encoding/intervals.h"

namespace acer {

// This struct is part of the stored format.
struct CodeMap {
    enum class Method : uint32_t {
        kKeys,       // the steps are between keys
        kDecimal,    // between integers that, divided by 10^scale, give the doubles
        kDecimal32,  // the same, rounded to float
    };

    uint64_t base = 0;
    uint64_t step = 1;
    uint64_t max_code = 0;
    Method method = Method::kKeys;
    uint32_t scale = 0;

    // Replaces `keys`, of which there is at least one, by their codes.
    static CodeMap Encode(KeyKind kind, std::span<uint64_t> keys);

    bool IsValid() const { return method <= Method::kDecimal32 && scale <= kMaxPowerOfTen && step != 0; }
    int width() const { return static_cast<int>(std::bit_width(max_code)); }

    Key KeyOf(uint64_t code) const {
        const uint64_t number = base + code * step;
        return method == Method::kKeys ? number : DecimalKey(IntegerOf(number));
    }
    // The two may be the same.
    void KeysOf(std::span<const uint64_t> codes, std::span<Key> keys) const {
        const CodeMap map = *this;  // which no store to `keys` can change
        if (method == Method::kKeys && step == 1) {
            std::ranges::transform(codes, keys.begin(), [&](uint64_t code) { return map.base + code; });
        } else {
            std::ranges::transform(codes, keys.begin(), [&](uint64_t code) { return map.KeyOf(code); });
        }
    }
    // The codes whose keys are in `keys`, if there are any.
    std::optional<KeyInterval> CodesOf(KeyInterval keys) const;

private:
    Key DecimalKey(int64_t digits) const {
        const double value = static_cast<double>(digits) / kPowersOfTen[scale];
        return FloatKey(method == Method::kDecimal32 ? static_cast<float>(value) : value);
    }
    bool ScaleAll(std::span<const Key> keys, std::span<uint64_t> numbers);
};

}  // namespace acer
