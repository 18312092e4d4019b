// Writes the Bayesian network behind some events for other tools to read.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "inference/circuit/circuit.h"

namespace acer {

// What a literal stands for. Several may name one literal, or a constant. The texts are the user's.
struct NodeName {
    enum class Role : uint8_t {
        kExplicit,  // a row of a declared table: a kChance or a kAlternative
        kFiring,    // a row of a rule that has a probability of its own: a kChance
        kDerived,
        kAsked,  // derived, and of the type that the network is for
    };

    Literal literal;
    Role role;
    std::string_view type;    // the event type, or the rule
    std::string_view values;  // as in (1999-12-04,120)
};

// Each appends the asked events and their ancestors. The text depends on the order of `names`, and not on
// the order in which the circuit was built.
void WriteDot(const Circuit& circuit, std::span<const NodeName> names, Vector<char>& text);
void WriteBif(const Circuit& circuit, std::span<const NodeName> names, Vector<char>& text);

}  // namespace acer
