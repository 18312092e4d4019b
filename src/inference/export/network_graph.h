// BuildNetworkGraph() turns a circuit into named vertices, for the writers of dot and BIF.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "inference/export/network.h"

namespace acer {

struct Vertex {
    enum class Kind : uint8_t {
        kChoice,  // takes one of its states
        kChance,  // holds with its probability if its input does, or if it has none
        kAnd,
        kOr,
        kDerived,  // holds if its input does; with none, its probability is 0 or 1
    };

    // Holds where the vertex is in this state, or with `negated` where it is not.
    struct Input {
        uint32_t vertex;
        uint32_t state;  // 0, meaning "true", unless the vertex is a choice
        bool negated;
    };

    struct State {
        const NodeName* name;  // may be null
        double probability;
    };

    Kind kind;
    const NodeName* name = nullptr;  // for a choice, the name of one of its alternatives
    double probability = 1;          // for a choice, the probability that no alternative occurs
    Vector<Input> inputs = {};
    Vector<State> states = {};  // a choice's alternatives
};

// The asked events and their ancestors, each after its inputs. The order follows that of `names` and the
// nodes' keys, never their numbers.
Vector<Vertex> BuildNetworkGraph(const Circuit& circuit, std::span<const NodeName> names);

template <typename... Texts>
void Append(Vector<char>& text, const Texts&... pieces) {
    for (const std::string_view piece : {std::string_view(pieces)...}) {
        text.insert(text.end(), piece.begin(), piece.end());
    }
}

}  // namespace acer
