// Variables restates a component's draws as independent binary variables, each identified by a node's number.
//
// A kChance or kRecorded has one. A choice is a balanced tree of them, whose leaves are the alternatives
// that the component uses and, if anything else can happen, one more. Every setting of the variables
// thus has a probability above 0, and what is impossible is so by logic alone.
#pragma once

#include <cstdint>
#include <span>

#include "inference/circuit/component.h"

namespace acer {

// The probabilities of a variable's two values. Neither is computed from the other's rounded value.
struct VariableWeight {
    double yes;
    double no;
};

class Variables {
public:
    // A variable and its value: the node's number, doubled, plus one for false.
    using Branch = Literal;
    static constexpr Branch kRoot = UINT32_MAX;

    // A variable of a choice belongs to one of its alternatives, and a parent to a later one than its child.
    struct Links {
        Branch to_alternative = kRoot;
        Branch to_variable = kRoot;
        Branch to_rest = kRoot;  // of the leader: to the leaf for all else that can happen, if there is one
    };

    void Load(const Circuit& circuit, const Component& component);

    std::span<const VariableWeight> weights() const { return weights_; }
    // Of a kAlternative: the branches that lead to its leaf and to its variable.
    const Links& links(uint32_t node) const { return links_[node]; }

private:
    void BuildChoiceTree(const Circuit& circuit, const Component& component,
                         std::span<const uint32_t> members);

    Vector<VariableWeight> weights_;
    Vector<Links> links_;
};

}  // namespace acer
