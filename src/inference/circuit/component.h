// Ancestry extracts the nodes that some events depend on, and splits them into independent Components.
#pragma once

#include <cstdint>
#include <span>

#include "inference/circuit/circuit.h"
#include "inference/circuit/groups.h"

namespace acer {

// Part of a circuit with its nodes renumbered from 0, each after its operands. Constants are left out, and so
// are gates that only pass their one operand on.
struct Component {
    struct Node {
        uint32_t origin;  // its number in the circuit
        uint32_t first;   // in `operands`
        uint32_t count;
        uint32_t leader;  // the first alternative here of the same choice; itself for other kinds
        Circuit::Kind kind;
    };

    uint32_t size() const { return static_cast<uint32_t>(nodes.size()); }
    std::span<const Literal> OperandsOf(uint32_t node) const {
        return std::span(operands).subspan(nodes[node].first, nodes[node].count);
    }
    // A kChance with an operand.
    bool IsConditional(uint32_t node) const {
        return nodes[node].kind == Circuit::Kind::kChance && nodes[node].count != 0;
    }
    // How many gates read each node.
    Vector<uint32_t> CountReaders() const;
    // Adds the AND of some literals, which is no node of the circuit.
    Literal AddGate(std::span<const Literal> literals);

    Vector<Node> nodes;
    Vector<Literal> operands;
    Vector<Literal> events;
    Vector<uint32_t> positions;  // of `events` among all that were asked for
};

// The ancestors of some events, the events included. The cost follows their number, not the circuit's size.
// Events that are constant are in no component.
class Ancestry {
public:
    Ancestry(const Circuit& circuit, std::span<const Literal> events);

    // Everything as one piece, connected or not.
    Component Whole();
    // Fills in the next connected component; false if there is none.
    bool Next(Component& component);
    // The peak memory of this object, not counting the components.
    size_t bytes() const {
        return (index_.size() + 8 * nodes_.size() + 3 * events_.size()) * sizeof(uint32_t);
    }

private:
    void GatherByScan();
    uint32_t IndexOf(uint32_t node) const;
    void FindLeaders();
    void Split();
    void Extract(std::span<const uint32_t> members, std::span<const uint32_t> positions,
                 Component& component);

    const Circuit& circuit_;
    std::span<const Literal> events_;
    Vector<uint32_t> nodes_;  // ascending; an "index" is a place here
    Vector<uint32_t> index_;  // by node; empty if the ancestors are few enough to search nodes_
    Vector<uint32_t> leaders_;
    Vector<Literal> renumbered_;  // by index

    // Indexes and event positions, each grouped by component.
    Groups members_;
    Groups positions_;
    uint32_t next_ = 0;
};

// Whether the literal has at most this many ancestors, counted once for each gate that reads them.
bool HasFewAncestors(const Circuit& circuit, Literal literal, size_t most);

// Calls `compute` on `root` and on each of its ancestors that is not yet `known`, operands first. `compute`
// must make its node known. `pending` is scratch space.
void ComputeAncestors(uint32_t root, Vector<uint32_t>& pending, auto operands_of, auto known, auto compute) {
    for (pending.assign(1, root); !pending.empty();) {
        host::PollInterrupts();
        const uint32_t node = pending.back();
        if (known(node)) {
            pending.pop_back();
            continue;
        }
        for (const Literal operand : operands_of(node)) {
            if (!known(NodeOf(operand))) {
                pending.push_back(NodeOf(operand));
            }
        }
        if (pending.back() == node) {
            compute(node);
            ACER_ASSERT(known(node));
        }
    }
}

// The outcomes of a choice. Their probabilities sum to 1, and do not depend on the order of creation.
struct Outcomes {
    struct Alternative {
        uint32_t node;
        double probability;
    };

    Outcomes(const Circuit& circuit, ChoiceId choice);

    Vector<Alternative> alternatives;  // in the order of their keys
    double none = 0;
};

}  // namespace acer
