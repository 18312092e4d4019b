#include "inference/circuit/component.h"

#include <algorithm>
#include <numeric>

namespace acer {
namespace {

// Lists the events' ancestors in descending order, unless that takes more than `most` visits. A heap
// brings the copies of a node together, so nothing as large as the circuit is needed to mark them.
bool Descend(const Circuit& circuit, std::span<const Literal> events, size_t most, Vector<uint32_t>& nodes) {
    Vector<uint32_t> heap;
    auto push = [&](std::span<const Literal> literals) {
        if (literals.size() > most) {
            return false;
        }
        most -= literals.size();
        for (const Literal literal : literals) {
            heap.push_back(NodeOf(literal));
            std::ranges::push_heap(heap);
        }
        return true;
    };
    bool fits = push(events);
    while (fits && !heap.empty() && heap[0] != 0) {
        host::PollInterrupts();
        const uint32_t node = heap[0];
        std::ranges::pop_heap(heap);
        heap.pop_back();
        if (nodes.empty() || nodes.back() != node) {
            nodes.push_back(node);
            fits = push(circuit.operands(node));
        }
    }
    return fits;
}

}  // namespace

Vector<uint32_t> Component::CountReaders() const {
    Vector<uint32_t> readers(size());
    for (const Literal operand : operands) {
        ++readers[NodeOf(operand)];
    }
    return readers;
}

Literal Component::AddGate(std::span<const Literal> literals) {
    nodes.push_back({0, static_cast<uint32_t>(operands.size()), static_cast<uint32_t>(literals.size()),
                     size(), Circuit::Kind::kAnd});
    operands.insert(operands.end(), literals.begin(), literals.end());
    return 2 * (size() - 1);
}

Ancestry::Ancestry(const Circuit& circuit, std::span<const Literal> events)
    : circuit_(circuit), events_(events) {
    if (Descend(circuit_, events_, circuit_.size() / 32, nodes_)) {
        std::ranges::reverse(nodes_);
    } else {
        GatherByScan();
    }
    FindLeaders();
    renumbered_.resize(nodes_.size());
}

void Ancestry::GatherByScan() {
    index_.assign(circuit_.size(), 0);
    for (const Literal event : events_) {
        index_[NodeOf(event)] = 1;
    }
    for (uint32_t node = circuit_.size() - 1; node > 0; --node) {
        if (index_[node] != 0) {
            host::PollInterrupts();
            for (const Literal operand : circuit_.operands(node)) {
                index_[NodeOf(operand)] = 1;
            }
        }
    }
    nodes_.clear();
    for (uint32_t node = 1; node < circuit_.size(); ++node) {
        if (index_[node] != 0) {
            index_[node] = static_cast<uint32_t>(nodes_.size());
            nodes_.push_back(node);
        }
    }
}

uint32_t Ancestry::IndexOf(uint32_t node) const {
    return index_.empty() ? std::ranges::lower_bound(nodes_, node) - nodes_.begin() : index_[node];
}

void Ancestry::FindLeaders() {
    leaders_.resize(nodes_.size());
    Vector<std::pair<ChoiceId, uint32_t>> alternatives;
    for (uint32_t i = 0; i < nodes_.size(); ++i) {
        host::PollInterrupts();
        leaders_[i] = i;
        if (const auto choice = circuit_.ChoiceOf(2 * nodes_[i])) {
            alternatives.emplace_back(*choice, i);
        }
    }
    std::ranges::sort(alternatives);
    for (size_t i = 1; i < alternatives.size(); ++i) {
        if (alternatives[i].first == alternatives[i - 1].first) {
            leaders_[alternatives[i].second] = leaders_[alternatives[i - 1].second];
        }
    }
}

// Union-find, in which a parent always comes before its child.
void Ancestry::Split() {
    Vector<uint32_t> parents = leaders_;
    auto root_of = [&](uint32_t i) {
        while (parents[i] != i) {
            i = parents[i] = parents[parents[i]];
        }
        return i;
    };
    for (uint32_t i = 0; i < nodes_.size(); ++i) {
        host::PollInterrupts();
        uint32_t root = i;
        for (const Literal operand : circuit_.operands(nodes_[i])) {
            const uint32_t other = root_of(IndexOf(NodeOf(operand)));
            parents[std::max(root, other)] = std::min(root, other);
            root = std::min(root, other);
        }
    }
    uint32_t count = 0;
    Vector<uint32_t>& groups = parents;
    for (uint32_t i = 0; i < nodes_.size(); ++i) {
        groups[i] = parents[i] == i ? count++ : groups[parents[i]];
    }
    members_ = Groups(groups, count);

    Vector<uint32_t> event_groups;
    for (const Literal event : events_) {
        event_groups.push_back(NodeOf(event) == 0 ? Groups::kNone : groups[IndexOf(NodeOf(event))]);
    }
    positions_ = Groups(event_groups, count);
}

void Ancestry::Extract(std::span<const uint32_t> members, std::span<const uint32_t> positions,
                       Component& component) {
    auto renumber = [&](Literal literal) { return renumbered_[IndexOf(NodeOf(literal))] ^ (literal & 1); };
    component.nodes.clear();
    component.nodes.reserve(members.size());
    component.operands.clear();
    for (const uint32_t i : members) {
        host::PollInterrupts();
        const std::span<const Literal> operands = circuit_.operands(nodes_[i]);
        if (operands.size() == 1 && circuit_.kind(nodes_[i]) == Circuit::Kind::kAnd) {
            renumbered_[i] = renumber(operands[0]);
            continue;
        }
        renumbered_[i] = 2 * component.size();
        component.nodes.push_back({nodes_[i], static_cast<uint32_t>(component.operands.size()),
                                   static_cast<uint32_t>(operands.size()), NodeOf(renumbered_[leaders_[i]]),
                                   circuit_.kind(nodes_[i])});
        for (const Literal operand : operands) {
            component.operands.push_back(renumber(operand));
        }
    }
    component.positions.assign(positions.begin(), positions.end());
    component.events.clear();
    for (const uint32_t position : positions) {
        component.events.push_back(renumber(events_[position]));
    }
}

Component Ancestry::Whole() {
    Vector<uint32_t> members(nodes_.size());
    std::iota(members.begin(), members.end(), 0);
    Vector<uint32_t> positions;
    for (uint32_t position = 0; position < events_.size(); ++position) {
        if (NodeOf(events_[position]) != 0) {
            positions.push_back(position);
        }
    }
    Component whole;
    Extract(members, positions, whole);
    return whole;
}

bool Ancestry::Next(Component& component) {
    if (next_ == 0) {
        Split();
    }
    if (next_ == members_.size()) {
        return false;
    }
    Extract(members_[next_], positions_[next_], component);
    ++next_;
    return true;
}

bool HasFewAncestors(const Circuit& circuit, Literal literal, size_t most) {
    Vector<uint32_t> nodes;
    return Descend(circuit, {&literal, 1}, most, nodes);
}

Outcomes::Outcomes(const Circuit& circuit, ChoiceId choice) {
    const Circuit::Choice& event = circuit.choice(choice);
    for (uint32_t node = event.last; node != 0; node = circuit.PreviousAlternative(node)) {
        host::PollInterrupts();
        alternatives.push_back({node, circuit.probability(node)});
    }
    std::ranges::sort(alternatives, {}, [&](const Alternative& one) { return circuit.KeyOf(2 * one.node); });
    double sum = 0;
    for (const Alternative& alternative : alternatives) {
        sum += alternative.probability;
    }
    // An alternative that is certain counts in the total but has no node. It takes the place of "none".
    if (!event.exhaustive() || event.total - sum > 0.5) {
        none = std::max(0.0, 1 - sum);
        return;
    }
    for (Alternative& alternative : alternatives) {
        alternative.probability /= sum;
    }
}

}  // namespace acer
