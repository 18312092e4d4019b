// FastQual evaluates the commonest quals without the executor: AND-ed comparisons of sums, differences,
// products and absolute values of integers, times, short numerics and double precision numbers. Wherever
// PostgreSQL has rules of its own, as for an overflow or a NaN, Run() returns none and the executor decides.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "expr/fixed_point.h"

namespace acer {

class FastQual {
public:
    // valid() stays false if the condition holds anything else. A Var stands for inputs[varattno - 1]. May
    // raise a server error.
    void Compile(const Expr* condition);
    // Instead of that: says whether two inputs are equal, or whether they differ.
    void CompileEquality(bool is_negated) { difference_ = {0, 1, INT64_MAX / 2, 0, 0, is_negated}; }
    bool valid() const { return difference_ || !steps_.empty(); }

    // A narrow integer has its sign extended, and a numeric input is packed as a FixedPoint.
    std::optional<bool> Run(const NullableDatum* inputs) const {
        const std::optional<bool> truth =
            difference_ ? difference_->Test(inputs[difference_->left], inputs[difference_->right])
                        : std::nullopt;
        return truth || steps_.empty() ? truth : RunSteps(inputs);
    }

    // Run() for many rows, with an array for each input and no nulls. It clears the flag of each row that
    // fails, and ignores those whose flag is clear. Returns false if the executor must decide for some row.
    static constexpr size_t kMostBatchInputs = 8;
    bool RunBatch(std::span<const int64_t* const> inputs, size_t count, uint8_t* passes) const;

    // The commonest qual between rows, which needs no interpreter: the difference of two integers or times
    // lies in a range, as in `a < b` or `a - b <= interval '1 hour'`.
    struct Difference {
        std::optional<bool> Test(NullableDatum minuend, NullableDatum subtrahend) const {
            if (minuend.isnull || subtrahend.isnull) {
                return false;
            }
            const auto a = static_cast<int64_t>(minuend.value);
            const auto b = static_cast<int64_t>(subtrahend.value);
            if (std::min(a, b) < -safe_magnitude || std::max(a, b) > safe_magnitude) [[unlikely]] {
                return std::nullopt;
            }
            return (a - b >= least && a - b <= greatest) != is_negated;
        }

        int left = 0;  // inputs
        int right = 0;
        int64_t safe_magnitude = 0;  // within it, the subtraction cannot fail in the inputs' type
        int64_t least = INT64_MIN;
        int64_t greatest = INT64_MAX;
        bool is_negated = false;
    };
    const std::optional<Difference>& difference() const { return difference_; }

private:
    enum class Type : uint8_t { kInt16, kInt32, kInt64, kTime, kDouble, kNumeric, kOther };
    enum class Op : uint8_t { kInput, kConstant, kAdd, kSubtract, kMultiply, kAbsolute, kCompare };

    struct Step {
        Op op;
        Type type;
        Datum argument;  // an input's number, a constant, or the pg::Orders that a comparison accepts
    };
    union Value {
        FixedPoint exact;  // of scale 0 unless it is a numeric
        double real;
    };
    class BatchMachine;
    static constexpr int kMaxDepth = 8;

    static std::optional<Difference> AsDifference(const Expr* condition);
    std::optional<bool> RunSteps(const NullableDatum* inputs) const;
    static Type TypeOf(const void* expression);
    static Value Load(Type type, Datum datum) {
        if (type == Type::kDouble) {
            return {.real = DatumGetFloat8(datum)};
        }
        if (type == Type::kNumeric) {
            return {.exact = FixedPoint::Unpack(datum)};
        }
        return {.exact = {type == Type::kInt16   ? DatumGetInt16(datum)
                          : type == Type::kInt32 ? DatumGetInt32(datum)
                                                 : DatumGetInt64(datum),
                          0}};
    }
    static bool Calculate(const Step& step, Value& left, Value right);
    static bool Align(Value& left, Value& right);
    bool AddCondition(const Expr* condition);
    bool AddValue(const Expr* value, int depth);
    bool AddDuration(const Expr* duration);

    std::optional<Difference> difference_;
    std::vector<Step> steps_;  // in postfix order
};

}  // namespace acer
