#include "inference/exact/formula.h"

#include <limits>

namespace acer {
namespace {

constexpr size_t kNodesPerPoll = 4096;

// Along a chain, rounding would hold a vanishing value at the least subnormal number for ever: too high,
// and very slow to multiply.
double FlushToZero(double value) {
    return value < std::numeric_limits<double>::min() ? 0 : value;
}

Scaled FlushToZero(Scaled value) {
    return value;
}

}  // namespace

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
