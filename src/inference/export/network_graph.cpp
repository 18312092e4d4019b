#include "inference/export/network_graph.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "inference/circuit/component.h"

namespace acer {
namespace {

using Role = NodeName::Role;

class GraphBuilder {
public:
    GraphBuilder(const Circuit& circuit, std::span<const NodeName> names);

    Vector<Vertex> Build() &&;

private:
    std::span<const NodeName* const> NamesOf(uint32_t node) const;
    const NodeName* NameOfDraw(uint32_t node) const;
    Vertex::Input InputOf(Literal literal) const;
    Vector<Literal> OperandsByKey(uint32_t node) const;
    Vertex::Input Add(Vertex vertex);
    void Visit(uint32_t root);
    void AddChoice(ChoiceId choice);
    Vertex::Input AddGate(uint32_t node);
    void AddDerivedEvents(uint32_t node);

    const Circuit& circuit_;
    std::span<const NodeName> names_;
    Vector<const NodeName*> by_node_;
    Vector<std::optional<Vertex::Input>> inputs_;  // by node: what its readers are joined to
    Vector<uint8_t> visited_;
    Vector<Vertex> vertices_;
};

uint32_t NamedNode(const NodeName* name) {
    return NodeOf(name->literal);
}

GraphBuilder::GraphBuilder(const Circuit& circuit, std::span<const NodeName> names)
    : circuit_(circuit), names_(names), inputs_(circuit.size()), visited_(circuit.size()) {
    for (const NodeName& name : names) {
        by_node_.push_back(&name);
    }
    std::ranges::sort(by_node_, {}, [](const NodeName* name) { return std::pair(NamedNode(name), name); });
}

Vector<Vertex> GraphBuilder::Build() && {
    for (const NodeName& name : names_) {
        host::PollInterrupts();
        if (name.role == Role::kAsked && NodeOf(name.literal) == 0) {
            Add({Vertex::Kind::kDerived, &name, name.literal == kAlways ? 1.0 : 0.0});
        } else if (name.role == Role::kAsked) {
            Visit(NodeOf(name.literal));
        }
    }
    return std::move(vertices_);
}

std::span<const NodeName* const> GraphBuilder::NamesOf(uint32_t node) const {
    return {std::ranges::lower_bound(by_node_, node, {}, NamedNode),
            std::ranges::upper_bound(by_node_, node, {}, NamedNode)};
}

// A firing of probability 1 shares its condition's literal, so an explicit event's name is preferred.
const NodeName* GraphBuilder::NameOfDraw(uint32_t node) const {
    for (const Role role : {Role::kExplicit, Role::kFiring}) {
        for (const NodeName* name : NamesOf(node)) {
            if (name->role == role && !IsNegated(name->literal)) {
                return name;
            }
        }
    }
    return nullptr;
}

Vertex::Input GraphBuilder::InputOf(Literal literal) const {
    Vertex::Input input = *inputs_[NodeOf(literal)];
    input.negated ^= IsNegated(literal);
    return input;
}

Vector<Literal> GraphBuilder::OperandsByKey(uint32_t node) const {
    Vector<Literal> operands(circuit_.operands(node).begin(), circuit_.operands(node).end());
    std::ranges::sort(operands, {}, [&](Literal operand) { return circuit_.KeyOf(operand); });
    return operands;
}

Vertex::Input GraphBuilder::Add(Vertex vertex) {
    vertices_.push_back(std::move(vertex));
    return {static_cast<uint32_t>(vertices_.size() - 1), 0, false};
}

void GraphBuilder::Visit(uint32_t root) {
    Vector<uint32_t> pending;
    auto operands_of = [&](uint32_t node) { return OperandsByKey(node); };
    auto visited = [&](uint32_t node) { return visited_[node] != 0; };
    ComputeAncestors(root, pending, operands_of, visited, [&](uint32_t node) {
        if (const auto choice = circuit_.ChoiceOf(2 * node); !choice) {
            inputs_[node] = AddGate(node);
        } else if (!inputs_[node]) {
            AddChoice(*choice);
        }
        AddDerivedEvents(node);
        visited_[node] = 1;
    });
}

void GraphBuilder::AddChoice(ChoiceId choice) {
    Outcomes outcomes(circuit_, choice);
    std::ranges::sort(outcomes.alternatives, {}, [&](const Outcomes::Alternative& alternative) {
        const NodeName* name = NameOfDraw(alternative.node);
        return std::pair(name == nullptr ? names_.size() : static_cast<size_t>(name - names_.data()),
                         circuit_.KeyOf(2 * alternative.node));
    });
    Vertex::Input input =
        Add({Vertex::Kind::kChoice, NameOfDraw(outcomes.alternatives[0].node), outcomes.none});
    for (const auto& [node, probability] : outcomes.alternatives) {
        vertices_.back().states.push_back({NameOfDraw(node), probability});
        inputs_[node] = input;
        ++input.state;
    }
}

Vertex::Input GraphBuilder::AddGate(uint32_t node) {
    if (circuit_.kind(node) == Circuit::Kind::kRecorded) {
        throw Error(sqlstate::kInternalError, "a sampled event has no place in a network");
    }
    Vector<Vertex::Input> inputs;
    for (const Literal operand : OperandsByKey(node)) {
        inputs.push_back(InputOf(operand));
    }
    if (circuit_.kind(node) == Circuit::Kind::kChance) {
        return Add({Vertex::Kind::kChance, NameOfDraw(node), circuit_.probability(node), std::move(inputs)});
    }
    if (inputs.size() == 1) {
        return inputs[0];
    }
    std::ranges::sort(inputs, {},
                      [](const Vertex::Input& in) { return std::tuple(in.vertex, in.state, in.negated); });
    // The circuit has no OR. Show whichever of the two gates needs fewer negations.
    const bool as_or = 2 * std::ranges::count(inputs, true, &Vertex::Input::negated) > std::ssize(inputs);
    for (Vertex::Input& input : inputs) {
        input.negated ^= as_or;
    }
    Vertex::Input gate = Add({as_or ? Vertex::Kind::kOr : Vertex::Kind::kAnd, nullptr, 1, std::move(inputs)});
    gate.negated = as_or;
    return gate;
}

// The circuit does not say under which name a gate read the node. It is shown as reading the explicit
// event if the node is one, and else the first derived event, one that was not asked for if possible.
void GraphBuilder::AddDerivedEvents(uint32_t node) {
    const NodeName* draw = circuit_.kind(node) == Circuit::Kind::kAnd ? nullptr : NameOfDraw(node);
    bool is_claimed = draw != nullptr && draw->role == Role::kExplicit;
    for (const Role role : {Role::kDerived, Role::kAsked}) {
        const Vertex::Input source = InputOf(2 * node);
        for (const NodeName* name : NamesOf(node)) {
            if (name->role != role) {
                continue;
            }
            const bool negated = IsNegated(name->literal);
            const Vertex::Input event = Add({Vertex::Kind::kDerived,
                                             name,
                                             1,
                                             {{source.vertex, source.state, source.negated != negated}}});
            if (!is_claimed) {
                inputs_[node] = {event.vertex, 0, negated};
                is_claimed = true;
            }
        }
    }
}

}  // namespace

Vector<Vertex> BuildNetworkGraph(const Circuit& circuit, std::span<const NodeName> names) {
    return GraphBuilder(circuit, names).Build();
}

}  // namespace acer
