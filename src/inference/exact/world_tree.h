// WorldTree enumerates the possible worlds that a computation can tell apart. The caller runs the computation
// repeatedly, asking Holds() about literals and ending each run with Record(). The tree branches only where a
// run asks about an undecided literal. At the end, results() has the condition under which each result
// occurs.
#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <utility>

#include "inference/circuit/circuit.h"

namespace acer {

// Estimates how many independent draws decide all of these literals.
int DrawsBehind(const Circuit& circuit, std::span<const Literal> literals);

class WorldTree {
public:
    using Results = Vector<std::pair<size_t, Literal>>;  // in ascending order

    WorldTree(Circuit& circuit, int64_t most_worlds) : circuit_(circuit), worlds_left_(most_worlds - 1) {}

    // Whether the literal holds in the current world, which is always a possible one.
    bool Holds(Literal literal);
    // Ends a run that gave these results, in ascending order. False if no other run is wanted.
    bool Record(std::span<const size_t> given);

    bool overflowed() const { return worlds_left_ < 0; }
    const Results& results() const { return results_; }

private:
    enum class Stage : uint8_t { kForced, kFirst, kSecond };
    struct Decision {
        Literal holds;
        Stage stage;
        bool dependent;  // this or an earlier decision is on a node with operands
        Results first;   // in kSecond: the results of the first branch
    };

    bool IsPossible(Literal literal, bool dependent);
    Results Join(Literal condition, const Results& then, const Results& otherwise);

    Circuit& circuit_;
    int64_t worlds_left_;
    // The values of the nodes on path_. Not an array by node, because a rule has a tree for each of its keys.
    std::unordered_map<uint32_t, bool, std::hash<uint32_t>, std::equal_to<>,
                       HostAllocator<std::pair<const uint32_t, bool>>>
        values_;
    Vector<Decision> path_;
    Results results_;
};

}  // namespace acer
