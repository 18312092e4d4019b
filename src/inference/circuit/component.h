// Cuts out of a circuit what some events rest on, in pieces that are independent of each other.
#pragma once

#include <cstdint>
#include <span>

#include "inference/circuit/circuit.h"
#include "inference/circuit/groups.h"

namespace acer {

// Part of a circuit with its nodes numbered afresh from 0, each after its operands. None is a constant,
// and none a gate that only passes its operand on.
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

    Vector<Node> nodes;
    Vector<Literal> operands;
    Vector<Literal> events;
    Vector<uint32_t> positions;  // of `events` among all that were asked for
};

// The ancestors of some events, the events included. It costs by their number, not by the circuit's size.
// Events that are constant are in no component.
class Ancestry {
public:
    Ancestry(const Circuit& circuit, std::span<const Literal> events);

    // Everything as one piece, connected or not.
    Component Whole();
    // Fills in the next connected component; false if there is none.
    bool Next(Component& component);
    // At its peak, without the components.
    size_t bytes() const {
        return (index_.size() + 8 * nodes_.size() + 3 * events_.size()) * sizeof(uint32_t);
    }

private:
    bool GatherFew();
    void GatherMany();
    uint32_t IndexOf(uint32_t node) const;
    void FindLeaders();
    void Split();
    void Extract(std::span<const uint32_t> members, std::span<const uint32_t> positions,
                 Component& component);

    const Circuit& circuit_;
    std::span<const Literal> events_;
    Vector<uint32_t> nodes_;  // ascending; an "index" is a place here
    Vector<uint32_t> index_;  // by node; empty where there are few
    Vector<uint32_t> leaders_;
    Vector<Literal> renumbered_;  // by index

    // Indexes and event positions, each grouped by component.
    Groups members_;
    Groups positions_;
    uint32_t next_ = 0;
};

// Whether the literal has at most this many ancestors, counted once for each gate that reads them.
bool HasFewAncestors(const Circuit& circuit, Literal literal, size_t most);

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
