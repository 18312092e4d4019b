// Scaled is a probability that cannot underflow, as the evidence of a thousand observations would in a
// double.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace acer {

// Its value is fraction_ * kUnit^exponent_. The unit is large, so that most operations are a double's and a
// test.
class Scaled {
public:
    // `value` is finite and not negative.
    explicit Scaled(double value = 0) : Scaled(value, 0) {}

    bool is_zero() const { return fraction_ == 0; }

    Scaled operator+(const Scaled& other) const {
        if (exponent_ == other.exponent_) {
            return {fraction_ + other.fraction_, exponent_};
        }
        const bool is_larger = other.is_zero() || (!is_zero() && exponent_ > other.exponent_);
        const Scaled& larger = is_larger ? *this : other;
        const Scaled& smaller = is_larger ? other : *this;
        return larger.exponent_ - smaller.exponent_ == 1
                   ? Scaled(larger.fraction_ + smaller.fraction_ / kUnit, larger.exponent_)
                   : larger;
    }
    Scaled& operator+=(const Scaled& other) { return *this = *this + other; }
    Scaled operator*(const Scaled& other) const {
        return {fraction_ * other.fraction_, exponent_ + other.exponent_};
    }
    double operator/(const Scaled& other) const {
        constexpr int64_t kBeyondDouble = 8;
        const int64_t units = std::clamp(exponent_ - other.exponent_, -kBeyondDouble, kBeyondDouble);
        return std::ldexp(fraction_ / other.fraction_, static_cast<int>(units) * kUnitBits);
    }

private:
    static constexpr int kUnitBits = 256;
    static constexpr double kUnit = 0x1p256;
    static constexpr double kLeastFraction = 0x1p-128;

    Scaled(double fraction, int64_t exponent) : fraction_(fraction), exponent_(fraction == 0 ? 0 : exponent) {
        for (; fraction_ < kLeastFraction && fraction_ != 0; --exponent_) {
            fraction_ *= kUnit;
        }
        if (fraction_ >= kLeastFraction * kUnit) {
            fraction_ /= kUnit;
            ++exponent_;
        }
    }

    double fraction_;
    int64_t exponent_;
};

}  // namespace acer
