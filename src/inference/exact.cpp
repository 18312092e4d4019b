// Lists the worlds of each component.
#include "inference/exact.h"

#include <algorithm>

#include "inference/component.h"

namespace acer {

std::variant<Vector<double>, TooDense> InferExactly(const Circuit& circuit, std::span<const Literal> events,
                                                    const ExactBudget& budget) {
    Vector<double> result(events.size());
    std::ranges::transform(events, result.begin(), [](Literal event) { return event == kAlways; });
    Ancestry ancestry(circuit, events);
    for (Component part; ancestry.Next(part);) {
        Vector<Vector<Outcomes::Alternative>> outcomes(part.size());
        double worlds = 1;
        for (uint32_t node = 0; node < part.size(); ++node) {
            const uint32_t origin = part.nodes[node].origin;
            if (part.nodes[node].kind == Circuit::Kind::kChance) {
                outcomes[node] = {{origin, circuit.probability(origin)},
                                  {0, 1 - circuit.probability(origin)}};
            } else if (circuit.ChoiceOf(2 * origin) && part.nodes[node].leader == node) {
                const Outcomes all(circuit, *circuit.ChoiceOf(2 * origin));
                outcomes[node] = all.alternatives;
                outcomes[node].push_back({0, all.none});
            } else {
                outcomes[node] = {{origin, 1}};
            }
            worlds *= outcomes[node].size();
        }
        if (worlds * part.size() > 8.0 * budget.steps) {
            return TooDense{part.size(), part.size()};
        }
        Vector<uint32_t> taken(part.size());
        Vector<uint32_t> values(part.size());
        auto holds = [&](Literal literal) { return values[NodeOf(literal)] != (literal & 1); };
        for (int64_t world = 0; world < worlds; ++world) {
            host::PollInterrupts();
            double weight = 1;
            int64_t digits = world;
            for (uint32_t node = 0; node < part.size(); ++node) {
                const Outcomes::Alternative outcome = outcomes[node][digits % outcomes[node].size()];
                digits /= outcomes[node].size();
                weight *= outcome.probability;
                taken[node] = outcome.node;
                values[node] = taken[part.nodes[node].leader] == part.nodes[node].origin &&
                               std::ranges::all_of(part.OperandsOf(node), holds);
            }
            for (size_t e = 0; e < part.events.size(); ++e) {
                result[part.positions[e]] += holds(part.events[e]) ? weight : 0;
            }
        }
    }
    return result;
}

std::variant<double, ImpossibleEvidence, TooDense> InferGiven(const Circuit& circuit, Literal event,
                                                              Literal evidence, const ExactBudget& budget) {
    Circuit copy = circuit;
    const Literal both[] = {copy.And(event, evidence), evidence};
    const auto result = InferExactly(copy, both, budget);
    if (const auto* dense = std::get_if<TooDense>(&result)) {
        return *dense;
    }
    const auto& probabilities = std::get<Vector<double>>(result);
    if (probabilities[1] == 0) {
        return ImpossibleEvidence{};
    }
    return probabilities[0] / probabilities[1];
}

bool MayHold(const Circuit& /*circuit*/, Literal literal) {
    return literal != kNever;
}

}  // namespace acer
