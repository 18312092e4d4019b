// Circuit is a Boolean circuit over independent random draws. Grounding the rules gives each possible event a
// Literal in it: the condition under which the event occurs. Read as a Bayesian network, the draws are its
// roots and the gates its deterministic nodes.
//
// Each node is added after its operands. A node's number depends on the order in which the plan met the rows.
// Its key is a hash that depends on the data alone, so sampling uses keys.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <utility>

#include "base/vector.h"

namespace acer {

// A node's number, doubled, plus one for its negation.
using Literal = uint32_t;
inline constexpr Literal kNever = 0;
inline constexpr Literal kAlways = 1;

inline Literal Not(Literal literal) {
    return literal ^ 1;
}
inline uint32_t NodeOf(Literal literal) {
    return literal >> 1;
}
inline bool IsNegated(Literal literal) {
    return (literal & 1) != 0;
}

// Stirs `value` into `key`. Seeded answers depend on it, so it must never change.
inline uint64_t MixKey(uint64_t key, uint64_t value) {
    key = (key ^ (key >> 32)) * 0xd6e8feb86659fd93 + value + 0x9e3779b97f4a7c15;
    key = (key ^ (key >> 30)) * 0xbf58476d1ce4e5b9;
    key = (key ^ (key >> 27)) * 0x94d049bb133111eb;
    return key ^ (key >> 31);
}

using ChoiceId = uint32_t;

// A Circuit always allocates from the heap in which it was constructed, whichever heap is current.
class Circuit {
public:
    enum class Kind : uint8_t {
        kConstant,     // node 0, which is false
        kChance,       // its operand holds, if it has one, and its own draw succeeds
        kAlternative,  // its choice falls on it
        kAnd,          // all of its operands hold
        kRecorded,     // known only in the worlds that were sampled
    };

    // An event with alternatives, of which at most one occurs.
    struct Choice {
        uint64_t key;
        double rounding;  // a total this close to 1 is 1
        double total = 0;
        uint32_t last = 0;  // the node of the alternative added last; see PreviousAlternative()
        uint32_t nodes = 0;

        // Whether some alternative always occurs. Each one's probability is then its share of `total`.
        bool exhaustive() const { return total >= 1 - rounding; }
    };

    Circuit();

    // Holds with `probability` in the worlds where `condition` does. Equal calls give independent draws.
    Literal AddChance(Literal condition, double probability, uint64_t key);
    // The key orders choices among each other. Draws go by the keys of the alternatives alone.
    ChoiceId AddChoice(uint64_t key, double rounding);
    Literal AddAlternative(ChoiceId choice, double probability, uint64_t key);
    // Bit w of `worlds` says whether the new node holds in sampled world w. It is false in all later worlds.
    Literal AddRecorded(std::span<const uint64_t> worlds, uint64_t key);
    // An equivalent literal with this key. Use it where the gates, and so their keys, depend on the plan.
    Literal Rekey(Literal literal, uint64_t key);

    // Removes the nodes from this number on, which must all be gates, and which nobody may still refer to.
    void DiscardGatesFrom(uint32_t first);

    Literal And(std::span<const Literal> operands) { return Gate(operands, 0); }
    Literal Or(std::span<const Literal> operands) { return Not(Gate(operands, 1)); }
    Literal And(Literal a, Literal b) { return And(std::initializer_list<Literal>{a, b}); }
    Literal Or(Literal a, Literal b) { return Or(std::initializer_list<Literal>{a, b}); }
    Literal If(Literal condition, Literal then, Literal otherwise);

    uint64_t KeyOf(Literal literal) const { return nodes_[NodeOf(literal)].key ^ -uint64_t{literal & 1}; }
    // The choice of which the literal affirms one alternative, if it does.
    std::optional<ChoiceId> ChoiceOf(Literal literal) const;
    // True if one literal negates the other, or both are alternatives of one choice. False proves nothing.
    bool Exclusive(Literal a, Literal b) const;

    uint32_t size() const { return static_cast<uint32_t>(nodes_.size()); }
    size_t bytes() const;
    // How many nodes are random draws rather than gates.
    uint32_t draws() const { return draws_; }
    Kind kind(uint32_t node) const { return nodes_[node].kind; }
    // Of a kChance or kAlternative; strictly between 0 and 1.
    double probability(uint32_t node) const { return nodes_[node].probability; }
    // In ascending order. The result is valid until a node is added.
    std::span<const Literal> operands(uint32_t node) const;
    const Choice& choice(ChoiceId choice) const { return choices_[choice]; }
    // The node of the alternative that was added to the same choice before this one, or 0.
    uint32_t PreviousAlternative(uint32_t node) const { return nodes_[node].count; }
    std::span<const uint64_t> recorded(uint32_t node) const;

    // A flat copy for a parallel worker. The circuit that FromImage() returns may be read, but not added to.
    size_t ImageBytes() const;
    void SaveImage(char* image) const;
    static Circuit FromImage(const char* image);

private:
    struct Node {
        uint64_t key;
        double probability;
        uint32_t first;       // in operands_ or recorded_; for an alternative, its choice
        uint32_t count : 29;  // for an alternative, the previous one
        Kind kind : 3;
    };

    template <typename Self, typename Visit>
    static void ForEachArray(Self& circuit, Visit visit);
    // The AND of the operands, each of them negated if `flip` is 1.
    Literal Gate(std::span<const Literal> operands, Literal flip);
    // The kAnd with this key and these operands, which is added unless it exists.
    Literal InternGate(uint64_t key, std::span<const Literal> operands);
    bool AlternativesCanHold();
    // The slot of the first node with this key for which `fits` holds, or a free one.
    template <typename Fits>
    uint32_t& Probe(uint64_t key, Fits fits);
    uint64_t UnusedKey(uint64_t key);
    Literal Add(Node node, std::span<const Literal> operands);

    const host::Heap* heap_;
    uint32_t draws_ = 0;
    Vector<Node> nodes_;
    Vector<Literal> operands_;
    Vector<Choice> choices_;
    Vector<uint64_t> recorded_;
    Vector<uint32_t> slots_;  // nodes by key: open addressing, at most half full, 0 where free
    Vector<Literal> scratch_;
    Vector<std::pair<ChoiceId, Literal>> by_choice_;  // scratch
};

}  // namespace acer
