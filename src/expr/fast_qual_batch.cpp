// FastQual::RunBatch(). It bounds the magnitude of each input and each intermediate value over all the rows.
// If those show that nothing can overflow, the loops need no test of their own, and the compiler vectorizes
// them.
#include <array>
#include <bit>
#include <cmath>

#include "base/kernel.h"
#include "expr/fast_qual.h"
#include "pg/trees/nodes.h"

namespace acer {
namespace {

constexpr size_t kRowsAtOnce = 256;
// Within these, a value fits its type. For a time, they lie within the range of valid timestamps.
constexpr double kSafeInteger = 0x1p62;
constexpr double kSafeTime = 0x1p57;
constexpr int kMostScale = 18;

// At least the magnitude of each value, and less than twice the greatest.
double MagnitudeOf(const int64_t* values, size_t count) {
    uint64_t bits = 0;
    for (size_t i = 0; i < count; ++i) {
        bits |= values[i] ^ (values[i] >> 63);
    }
    return static_cast<double>(bits) + 1;
}

template <typename T>
void KeepOrders(const T* left, const T* right, size_t count, int orders, uint8_t* __restrict passes) {
    const uint8_t less = (orders & pg::kLess) != 0 ? 1 : 0;
    const uint8_t equal = (orders & pg::kEqual) != 0 ? 1 : 0;
    const uint8_t greater = (orders & pg::kGreater) != 0 ? 1 : 0;
    for (size_t i = 0; i < count; ++i) {
        passes[i] &= (static_cast<uint8_t>(left[i] < right[i]) & less) |
                     (static_cast<uint8_t>(left[i] == right[i]) & equal) |
                     (static_cast<uint8_t>(left[i] > right[i]) & greater);
    }
}

bool KeepDifferences(FastQual::Difference difference, const int64_t* left, const int64_t* right, size_t count,
                     uint8_t* __restrict passes) {
    if (std::max(MagnitudeOf(left, count), MagnitudeOf(right, count)) >=
        static_cast<double>(difference.safe_magnitude)) {
        return false;
    }
    for (size_t i = 0; i < count; ++i) {
        const int64_t value = left[i] - right[i];
        passes[i] &= (static_cast<uint8_t>(value >= difference.least) &
                      static_cast<uint8_t>(value <= difference.greatest)) ^
                     static_cast<uint8_t>(difference.is_negated);
    }
    return true;
}

}  // namespace

// Runs the steps on some rows at once. Each method returns false if a row may need a test of its own.
class FastQual::BatchMachine {
public:
    bool Run(std::span<const Step> steps, std::span<const int64_t* const> inputs, size_t first, size_t count,
             uint8_t* passes) {
        count_ = count;
        size_t size = 0;
        for (const Step& step : steps) {
            bool is_done = false;
            if (step.op == Op::kInput) {
                is_done = Load(step.type, inputs[step.argument] + first, stack_[size++]);
            } else if (step.op == Op::kConstant) {
                is_done = Repeat(step, stack_[size++]);
            } else if (step.op == Op::kCompare) {
                is_done = Compare(step, stack_[0], stack_[1], passes);
                size = 0;
            } else {
                Values& right = stack_[step.op == Op::kAbsolute ? size - 1 : --size];
                is_done = step.type == Type::kDouble ? CalculateReals(step.op, stack_[size - 1], right)
                                                     : CalculateExactly(step, stack_[size - 1], right);
            }
            if (!is_done) {
                return false;
            }
        }
        return true;
    }

private:
    // One value for each row: `reals` for a double, and else `digits`, all of one scale.
    struct Values {
        std::array<int64_t, kRowsAtOnce> digits;
        std::array<double, kRowsAtOnce> reals;
        int scale;
        double magnitude;
    };

    static double LimitOf(Type type) {
        return type == Type::kInt16   ? INT16_MAX
               : type == Type::kInt32 ? INT32_MAX
               : type == Type::kTime  ? kSafeTime
                                      : kSafeInteger;
    }

    bool AreFinite(const Values& values) const {
        constexpr uint64_t kExponent = uint64_t{0x7ff} << 52;
        uint64_t others = 0;
        for (size_t i = 0; i < count_; ++i) {
            others |= (std::bit_cast<uint64_t>(values.reals[i]) & kExponent) == kExponent ? 1 : 0;
        }
        return others == 0;
    }

    bool Load(Type type, const int64_t* input, Values& values) const {
        if (type == Type::kDouble) {
            std::memcpy(values.reals.data(), input, count_ * sizeof(double));
            return AreFinite(values);
        }
        if (type == Type::kNumeric) {
            return LoadNumerics(input, values);
        }
        std::copy_n(input, count_, values.digits.begin());
        values.scale = 0;
        values.magnitude = MagnitudeOf(input, count_);
        return true;
    }

    bool LoadNumerics(const int64_t* input, Values& values) const {
        const size_t count = count_;
        int least = UINT8_MAX;
        int greatest = 0;
        for (size_t i = 0; i < count; ++i) {
            const FixedPoint number = FixedPoint::Unpack(input[i]);
            values.digits[i] = number.digits;
            least = std::min(least, number.scale);
            greatest = std::max(greatest, number.scale);
        }
        if (greatest > kMostScale) {
            return false;
        }
        values.scale = greatest;
        values.magnitude =
            MagnitudeOf(values.digits.data(), count) * static_cast<double>(PowerOfTen(greatest - least));
        for (size_t i = 0; i < count && least < greatest && values.magnitude <= kSafeInteger; ++i) {
            values.digits[i] *= PowerOfTen(greatest - FixedPoint::Unpack(input[i]).scale);
        }
        return values.magnitude <= kSafeInteger;
    }

    static int64_t PowerOfTen(int exponent) {
        static constexpr auto kPowers = [] {
            std::array<int64_t, kMostScale + 1> powers{1};
            for (size_t i = 1; i < powers.size(); ++i) {
                powers[i] = 10 * powers[i - 1];
            }
            return powers;
        }();
        return kPowers[exponent];
    }

    bool Repeat(const Step& step, Values& values) const {
        const Value constant = FastQual::Load(step.type, step.argument);
        if (step.type == Type::kDouble) {
            std::fill_n(values.reals.begin(), count_, constant.real);
            return std::isfinite(constant.real);
        }
        std::fill_n(values.digits.begin(), count_, constant.exact.digits);
        values.scale = constant.exact.scale;
        values.magnitude = std::abs(static_cast<double>(constant.exact.digits));
        return true;
    }

    bool Align(Values& left, Values& right) const {
        Values& narrower = left.scale < right.scale ? left : right;
        const int places = std::abs(left.scale - right.scale);
        if (places == 0) {
            return true;
        }
        const int64_t factor = PowerOfTen(std::min(places, kMostScale));
        narrower.scale += places;
        narrower.magnitude *= static_cast<double>(factor);
        if (places > kMostScale || narrower.magnitude > kSafeInteger) {
            return false;
        }
        std::for_each_n(narrower.digits.begin(), count_, [=](int64_t& digits) { digits *= factor; });
        return true;
    }

    template <typename T>
    void Apply(Op op, T* left, const T* right) const {
        const auto each = [&](auto operation) {
            std::transform(left, left + count_, right, left, operation);
        };
        if (op == Op::kAbsolute) {
            each([](T value, T) { return std::abs(value); });
        } else if (op == Op::kAdd) {
            each(std::plus());
        } else if (op == Op::kSubtract) {
            each(std::minus());
        } else {
            each(std::multiplies());
        }
    }

    bool CalculateExactly(const Step& step, Values& left, Values& right) const {
        if (step.op == Op::kMultiply) {
            left.scale += right.scale;
            left.magnitude *= right.magnitude;
        } else if (step.op != Op::kAbsolute) {
            if (!Align(left, right)) {
                return false;
            }
            left.magnitude += right.magnitude;
        }
        if (left.magnitude > LimitOf(step.type)) {
            return false;
        }
        Apply(step.op, left.digits.data(), right.digits.data());
        return true;
    }

    // PostgreSQL refuses a product that underflows to zero.
    bool CalculateReals(Op op, Values& left, const Values& right) const {
        uint64_t underflows = 0;
        for (size_t i = 0; i < count_ && op == Op::kMultiply; ++i) {
            underflows |= static_cast<uint64_t>(left.reals[i] * right.reals[i] == 0) &
                          static_cast<uint64_t>(left.reals[i] != 0) &
                          static_cast<uint64_t>(right.reals[i] != 0);
        }
        Apply(op, left.reals.data(), right.reals.data());
        return underflows == 0 && AreFinite(left);
    }

    bool Compare(const Step& step, Values& left, Values& right, uint8_t* passes) const {
        const auto orders = static_cast<int>(step.argument);
        if (step.type == Type::kDouble) {
            KeepOrders(left.reals.data(), right.reals.data(), count_, orders, passes);
        } else if (Align(left, right)) {
            KeepOrders(left.digits.data(), right.digits.data(), count_, orders, passes);
        } else {
            return false;
        }
        return true;
    }

    size_t count_;
    std::array<Values, kMaxDepth + 1> stack_;
};

bool FastQual::RunBatch(std::span<const int64_t* const> inputs, size_t count, uint8_t* passes) const {
    ACER_ASSERT(valid() && inputs.size() <= kMostBatchInputs);
    BatchMachine machine;  // NOLINT(*-member-init): each value is written before it is read
    for (size_t first = 0; first < count; first += kRowsAtOnce) {
        const size_t size = std::min(kRowsAtOnce, count - first);
        const bool is_done = RunWithKernel(BestKernel(), [&] {
            return (difference_ &&
                    KeepDifferences(*difference_, inputs[difference_->left] + first,
                                    inputs[difference_->right] + first, size, passes + first)) ||
                   (!steps_.empty() && machine.Run(steps_, inputs, first, size, passes + first));
        });
        std::array<NullableDatum, kMostBatchInputs> values{};
        for (size_t row = first; row < first + size && !is_done; ++row) {
            std::ranges::transform(inputs, values.begin(), [&](const int64_t* input) {
                return NullableDatum{Int64GetDatum(input[row]), false};
            });
            const std::optional<bool> truth = passes[row] != 0 ? Run(values.data()) : false;
            if (!truth) {
                return false;
            }
            passes[row] = *truth ? 1 : 0;
        }
    }
    return true;
}

}  // namespace acer
