#include "inference/exact/formula.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace acer {
namespace {

constexpr size_t kNodesPerPoll = 4096;

double Shift(double fraction, int64_t exponent) {
    constexpr int64_t kBeyondDouble = 2000;
    return std::ldexp(fraction, static_cast<int>(std::clamp(exponent, -kBeyondDouble, kBeyondDouble)));
}

// Along a chain, rounding would hold a vanishing value at the least subnormal number for ever: too high,
// and very slow to multiply.
double FlushToZero(double value) {
    return value < std::numeric_limits<double>::min() ? 0 : value;
}

Scaled FlushToZero(Scaled value) {
    return value;
}

}  // namespace

Scaled::Scaled(double value, int64_t exponent) {
    int shift = 0;
    fraction_ = std::frexp(value, &shift);
    exponent_ = exponent + shift;
}

Scaled Scaled::operator+(const Scaled& other) const {
    if (is_zero() || other.is_zero()) {
        return is_zero() ? other : *this;
    }
    const int64_t exponent = std::max(exponent_, other.exponent_);
    return Scaled(Shift(fraction_, exponent_ - exponent) + Shift(other.fraction_, other.exponent_ - exponent),
                  exponent);
}

Scaled Scaled::operator*(const Scaled& other) const {
    return Scaled(fraction_ * other.fraction_, exponent_ + other.exponent_);
}

double Scaled::operator/(const Scaled& other) const {
    return Shift(fraction_ / other.fraction_, exponent_ - other.exponent_);
}

template <typename Number>
void Evaluate(const Formula& formula, std::span<const VariableWeight> weights, Vector<Number>& scratch,
              std::span<Number> probabilities) {
    if (scratch.size() < 2 * formula.nodes.size()) {
        scratch = Vector<Number>();
        scratch.resize(2 * formula.nodes.size());
    }
    const std::span<Number> by_edge = scratch;
    by_edge[kNever] = Number(0);
    by_edge[kAlways] = Number(1);
    for (size_t i = 1; i < formula.nodes.size(); ++i) {
        if (i % kNodesPerPoll == 0) {
            host::PollInterrupts();
        }
        const Decision node = formula.nodes[i];
        const Number yes(weights[node.variable].yes);
        const Number no(weights[node.variable].no);
        by_edge[2 * i] = FlushToZero(yes * by_edge[node.high] + no * by_edge[node.low]);
        by_edge[2 * i + 1] = FlushToZero(yes * by_edge[Not(node.high)] + no * by_edge[Not(node.low)]);
    }
    for (const Formula::Term& term : formula.terms) {
        probabilities[term.event] = Number(0);
    }
    for (const Formula::Term& term : formula.terms) {
        const Number factor(term.factor == Formula::kNoFactor ? 1 : weights[term.factor].yes);
        probabilities[term.event] = probabilities[term.event] + factor * by_edge[term.condition];
    }
}

template void Evaluate(const Formula&, std::span<const VariableWeight>, Vector<double>&, std::span<double>);
template void Evaluate(const Formula&, std::span<const VariableWeight>, Vector<Scaled>&, std::span<Scaled>);

}  // namespace acer
