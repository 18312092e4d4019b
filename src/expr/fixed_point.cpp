#include "expr/fixed_point.h"

#include <cstring>

namespace acer {
namespace {

// The short form of a numeric, which numeric.c keeps to itself but pg_upgrade keeps from changing:
// a header, then digits in base 10000, of which the first has the header's weight.
constexpr uint16_t kFormMask = 0xc000;
constexpr uint16_t kShortForm = 0x8000;
constexpr uint16_t kNegative = 0x2000;
constexpr uint16_t kWeightSign = 0x0040;
constexpr uint16_t kWeightMask = 0x003f;
constexpr int kBase = 10000;
constexpr int kBaseDigits = 4;

}  // namespace

Datum FixedPoint::PackNumeric(Datum numeric) {
    const auto* stored = reinterpret_cast<const varlena*>(DatumGetPointer(numeric));
    if (VARATT_IS_EXTERNAL(stored) || VARATT_IS_COMPRESSED(stored)) {
        return kUnfit;
    }
    auto word = [&](int number) {
        uint16_t value = 0;
        std::memcpy(&value, VARDATA_ANY(stored) + number * sizeof(value), sizeof(value));
        return value;
    };
    const uint16_t header = word(0);
    const int count = static_cast<int>(VARSIZE_ANY_EXHDR(stored) / sizeof(header)) - 1;
    if ((header & kFormMask) != kShortForm || count > 4) {
        return kUnfit;
    }
    const int weight = (header & kWeightMask) - (header & kWeightSign);
    FixedPoint value{0, kBaseDigits * (count - 1 - weight)};
    for (int i = 1; i <= count; ++i) {
        value.digits = value.digits * kBase + word(i);
    }
    value.digits = (header & kNegative) != 0 ? -value.digits : value.digits;
    return value.Widen(0) ? value.Pack() : kUnfit;
}

}  // namespace acer
