#include "inference/exact/evidence.h"

#include <algorithm>
#include <utility>

#include "inference/exact/compiler.h"
#include "inference/exact/exact.h"

namespace acer {
namespace {

Vector<Literal> ConjunctsOf(const Circuit& circuit, Literal literal) {
    Vector<Literal> conjuncts;
    Vector<uint8_t> is_opened(circuit.size());
    for (Vector<Literal> pending = {literal}; !pending.empty();) {
        host::PollInterrupts();
        const Literal next = pending.back();
        pending.pop_back();
        if (IsNegated(next) || circuit.kind(NodeOf(next)) != Circuit::Kind::kAnd) {
            conjuncts.push_back(next);
        } else if (is_opened[NodeOf(next)] == 0) {
            is_opened[NodeOf(next)] = 1;
            std::ranges::copy(circuit.operands(NodeOf(next)), std::back_inserter(pending));
        }
    }
    return conjuncts;
}

// The component's first `events` are events, and the rest are conjuncts. Afterwards each event is its AND
// with the evidence, and the evidence is the last.
void JoinToEvidence(Component& component, size_t events) {
    const Literal evidence = component.AddGate(std::span(component.events).subspan(events));
    component.events.resize(events);
    for (Literal& event : component.events) {
        event = component.AddGate(std::initializer_list<Literal>{event, evidence});
    }
    component.events.push_back(evidence);
}

}  // namespace

Conditioned InferGiven(const Circuit& circuit, std::span<const Literal> events, Literal evidence,
                       std::span<const uint32_t> dense, const ExactBudget& budget) {
    Conditioned result{evidence == kNever, Vector<double>(events.size(), kIndependent), {}};
    if (NodeOf(evidence) == 0) {
        return result;
    }
    Vector<Literal> literals(events.begin(), events.end());
    std::ranges::copy(ConjunctsOf(circuit, evidence), std::back_inserter(literals));
    Vector<uint8_t> is_dense(circuit.size());
    for (const uint32_t node : dense) {
        is_dense[node] = 1;
    }
    const auto is_untried = [&](const Component::Node& node) {
        return is_dense[node.origin] != 0 || node.kind == Circuit::Kind::kRecorded;
    };

    Ancestry ancestry(circuit, literals);
    Variables variables;
    Vector<Scaled> scratch;
    for (Component component; !result.is_impossible && ancestry.Next(component);) {
        const size_t own =
            std::ranges::lower_bound(component.positions, events.size()) - component.positions.begin();
        if (own == component.events.size()) {
            continue;
        }
        const bool is_tried = std::ranges::none_of(component.nodes, is_untried);
        JoinToEvidence(component, own);
        Vector<Scaled> joint(own + 1);
        std::optional<TooDense> refusal = TooDense{component.size(), 0};
        if (is_tried && OverheadOf(component) <= budget.bytes) {
            variables.Load(circuit, component);
            refusal = Compile(component, variables, budget, [&](Formula&& formula, Levels) {
                          Evaluate<Scaled>(formula, variables.weights(), scratch, joint);
                      }).refusal;
        }
        result.refusal = refusal ? refusal : result.refusal;
        result.is_impossible = !refusal && joint[own].is_zero();
        for (size_t i = 0; i < own && !result.is_impossible; ++i) {
            result.probabilities[component.positions[i]] =
                refusal ? kUnsolved : std::min(joint[i] / joint[own], 1.0);
        }
    }
    return result;
}

}  // namespace acer
