// FastQual evaluates the commonest quals without the executor: AND-ed comparisons of sums, differences,
// products and absolute values of integers, times, short numerics and double precision numbers. Wherever
// PostgreSQL has rules of its own, as for an overflow or a NaN, Run() returns none and the executor decides.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "expr/fixed_point.h"

namespace acer {

class FastQual {
public:
    // valid() stays false if the condition holds anything else. A Var stands for inputs[varattno - 1]. May
    // raise a server error.
    void Compile(const Expr* condition);
    bool valid() const { return !steps_.empty(); }

    // A numeric input is packed as a FixedPoint.
    std::optional<bool> Run(const NullableDatum* inputs) const;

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
    static constexpr int kMaxDepth = 8;

    static Type TypeOf(const void* expression);
    static Value Load(Type type, Datum datum);
    static bool Calculate(const Step& step, Value& left, Value right);
    static bool Align(Value& left, Value& right);
    bool AddCondition(const Expr* condition);
    bool AddValue(const Expr* value, int depth);
    bool AddDuration(const Expr* duration);

    std::vector<Step> steps_;  // in postfix order
};

}  // namespace acer
