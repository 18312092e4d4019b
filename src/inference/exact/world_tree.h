// Leads a computation through every world that it can tell apart. It is run again and again, and a world
// branches only where a run asks about a literal that is still open. What the runs give is folded, branch
// by branch, into the condition under which each result is given.
#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <utility>

#include "inference/circuit/circuit.h"

namespace acer {

// About how many independent yes-or-no questions settle all of these literals.
int DrawsBehind(const Circuit& circuit, std::span<const Literal> literals);

class WorldTree {
public:
    using Results = Vector<std::pair<size_t, Literal>>;  // in ascending order

    WorldTree(Circuit& circuit, int64_t most_worlds) : circuit_(circuit), worlds_left_(most_worlds - 1) {}

    // In the current world, which is always a possible one.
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
        bool tangled;   // this or an earlier one is no plain draw
        Results first;  // of the worlds in which it went the other way
    };

    bool IsPossible(Literal literal, bool tangled);
    Results Join(Literal condition, const Results& then, const Results& otherwise);

    Circuit& circuit_;
    int64_t worlds_left_;
    // Of the nodes on the path. A rule has a tree for each of its keys, so none may grow with the circuit.
    std::unordered_map<uint32_t, bool, std::hash<uint32_t>, std::equal_to<>,
                       HostAllocator<std::pair<const uint32_t, bool>>>
        values_;
    Vector<Decision> path_;
    Results results_;
};

}  // namespace acer
