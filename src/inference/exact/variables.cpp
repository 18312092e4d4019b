#include "inference/exact/variables.h"

#include <algorithm>

namespace acer {

void Variables::Load(const Circuit& circuit, const Component& component) {
    weights_.resize(component.size());
    Vector<uint32_t> leaders;
    for (uint32_t node = 0; node < component.size(); ++node) {
        host::PollInterrupts();
        const Component::Node& draw = component.nodes[node];
        if (draw.kind == Circuit::Kind::kChance) {
            weights_[node] = {circuit.probability(draw.origin), 1 - circuit.probability(draw.origin)};
        } else if (draw.kind == Circuit::Kind::kAlternative) {
            leaders.resize(component.size(), Groups::kNone);
            leaders[node] = draw.leader;
        }
    }
    links_.assign(leaders.size(), {});
    if (leaders.empty()) {
        return;
    }
    const Groups choices(leaders, component.size());
    for (uint32_t leader = 0; leader < component.size(); ++leader) {
        if (!choices[leader].empty()) {
            BuildChoiceTree(circuit, component, choices[leader]);
        }
    }
}

// The tree is laid out as a heap: place i has the children 2i and 2i + 1, and the leaves come last.
void Variables::BuildChoiceTree(const Circuit& circuit, const Component& component,
                                std::span<const uint32_t> members) {
    auto origin_of = [&](uint32_t member) { return component.nodes[member].origin; };
    const Outcomes outcomes(circuit, *circuit.ChoiceOf(2 * origin_of(members[0])));
    Vector<double> masses(members.size());
    double rest = outcomes.none;
    for (const auto& [node, probability] : outcomes.alternatives) {
        host::PollInterrupts();
        const auto member = std::ranges::lower_bound(members, node, {}, origin_of);
        const bool used = member != members.end() && origin_of(*member) == node;
        (used ? masses[member - members.begin()] : rest) += probability;
    }
    if (rest > 0) {
        masses.push_back(rest);
    }
    const size_t leaves = masses.size();
    masses.insert(masses.begin(), leaves, 0);

    auto variable_at = [&](size_t place) { return members[leaves - 1 - place]; };
    auto branch_to = [&](size_t place) -> Branch {
        return place == 1 ? kRoot : 2 * variable_at(place / 2) + place % 2;
    };
    for (size_t place = leaves - 1; place > 0; --place) {
        masses[place] = masses[2 * place] + masses[2 * place + 1];
        weights_[variable_at(place)] = {masses[2 * place] / masses[place],
                                        masses[2 * place + 1] / masses[place]};
        links_[variable_at(place)].to_variable = branch_to(place);
    }
    for (size_t i = 0; i < members.size(); ++i) {
        links_[members[i]].to_alternative = branch_to(leaves + i);
    }
    if (rest > 0) {
        links_[members[0]].to_rest = branch_to(2 * leaves - 1);
    }
}

}  // namespace acer
