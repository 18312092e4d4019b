// Estimates probabilities by sampling: draws possible worlds, 64 to a word, and counts those in which an
// event occurs. This is the algorithm known as RuleSamp.
//
// A draw is a function of the seed, the key of its node or choice, and the world's number. So one seed
// gives one answer, in whatever order the circuit was built and whatever else is in it.
#pragma once

#include <cstdint>
#include <span>

#include "inference/circuit/circuit.h"
#include "inference/circuit/draws.h"

namespace acer {

// For each event, counts the worlds from `skipped` up to `worlds` in which it holds. `skipped` must be a
// multiple of kWorldsPerWord.
Vector<int64_t> CountWorlds(const Circuit& circuit, std::span<const Literal> events, uint64_t seed,
                            int64_t worlds, int64_t skipped = 0);

// The sampled worlds that hold some evidence.
struct AcceptedWorlds {
    struct Word {
        int64_t number;
        uint64_t worlds;  // never none
    };

    Vector<Word> words;  // ascending
    int64_t count = 0;
    int64_t drawn = 0;
};

// Draws worlds until exactly `wanted` hold the evidence. Stops short at `most` worlds, and as soon as it
// is all but certain that `most` will not be enough.
AcceptedWorlds AcceptWorlds(const Circuit& circuit, Literal evidence, uint64_t seed, int64_t wanted,
                            int64_t most);

// For each event, counts the accepted worlds in which it holds.
Vector<int64_t> CountAmong(const Circuit& circuit, std::span<const Literal> events, uint64_t seed,
                           const AcceptedWorlds& accepted);
// Those worlds themselves, for each accepted word.
Vector<uint64_t> WorldsAmong(const Circuit& circuit, Literal event, uint64_t seed,
                             const AcceptedWorlds& accepted);

// Evaluates literals in one sampled world at a time, for a rule that runs world by world. The worlds are
// those of CountWorlds(). The circuit may grow meanwhile, but a choice that has been drawn must get no new
// alternative.
class SampledWorld {
public:
    SampledWorld(const Circuit& circuit, uint64_t seed) : circuit_(circuit), draws_(circuit, seed) {}

    // Quickest in ascending order.
    void Select(int64_t world) { world_ = world; }
    bool Holds(Literal literal);

private:
    // A node's value in the 64 worlds of one word.
    struct Value {
        int64_t word = -1;
        uint64_t worlds = 0;
    };

    void Evaluate(uint32_t root);

    const host::Heap* heap_ = host::CurrentHeap();
    const Circuit& circuit_;
    Draws draws_;
    int64_t world_ = 0;
    Vector<Value> values_;  // by node
    Vector<uint32_t> pending_;
};

// Tells which literals hold in at least one of the first `worlds` sampled worlds. It caches the values of
// their ancestors, so it suits literals that are built on each other. Nodes may be added as for SampledWorld.
class WorldSieve {
public:
    WorldSieve(const Circuit& circuit, uint64_t seed, int64_t worlds);

    bool Occurs(Literal literal);

private:
    static constexpr uint32_t kUnknown = UINT32_MAX;

    void Evaluate(uint32_t root);
    std::span<uint64_t> WordsOf(uint32_t node) {
        return std::span(values_).subspan(places_[node] * words_, words_);
    }

    const host::Heap* heap_ = host::CurrentHeap();
    const Circuit& circuit_;
    Draws draws_;
    size_t words_;
    size_t most_words_ = size_t{1} << 19;
    Vector<uint32_t> places_;  // by node
    Vector<uint32_t> known_;   // nodes, by place
    Vector<uint64_t> values_;
    Vector<uint32_t> pending_;
};

}  // namespace acer
