// Circuits for the tests of inference: random ones, the shapes that rules ground to, and a plain list of
// worlds to check the answers against.
#pragma once

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "inference/circuit/circuit.h"

namespace acer {

using Literals = std::vector<Literal>;

// A circuit that makes up its own keys.
class TestCircuit : public Circuit {
public:
    Literal Event(double probability) { return Chance(kAlways, probability); }
    Literal Chance(Literal condition, double probability) {
        return AddChance(condition, probability, size());
    }
    Literals Alternatives(const std::vector<double>& probabilities) {
        const ChoiceId id = AddChoice(size(), 1e-9);
        Literals alternatives;
        for (const double probability : probabilities) {
            alternatives.push_back(AddAlternative(id, probability, alternatives.size()));
        }
        return alternatives;
    }
    Literal All(const Literals& operands) { return And(operands); }
    Literal Any(const Literals& operands) { return Or(operands); }

    // Calls make(0) to make(count - 1), in a scattered order if `shuffled` is set.
    Literals Each(size_t count, auto make) {
        std::vector<size_t> turns(count);
        std::iota(turns.begin(), turns.end(), 0);
        if (shuffled) {
            std::ranges::shuffle(turns, std::mt19937_64(size()));
        }
        Literals made(count);
        for (const size_t i : turns) {
            made[i] = make(i);
        }
        return made;
    }
    Literals Events(size_t count, double probability) {
        return Each(count, [&](size_t) { return Event(probability); });
    }
    // A firing for each two neighbours.
    Literals Pairs(const Literals& x, double probability) {
        return Each(x.size() - 1, [&](size_t t) { return Chance(And(x[t], x[t + 1]), probability); });
    }
    // For each k, that exactly k of the inputs hold.
    Literals Counts(const Literals& inputs) {
        Literals states = {kAlways};
        for (const Literal input : inputs) {
            states.push_back(kNever);
            for (size_t k = states.size(); k-- > 0;) {
                states[k] = If(input, k > 0 ? states[k - 1] : kNever, states[k]);
            }
        }
        return states;
    }

    bool shuffled = false;
};

// Adds a few draws of every kind and gates over them, and returns all their literals.
inline Literals AddRandomNodes(TestCircuit& circuit, std::mt19937_64& random, int draws) {
    auto probability = [&] { return static_cast<double>(1 + random() % 99) / 100; };
    Literals made = {circuit.Event(probability())};
    auto pick = [&] { return made[random() % made.size()] ^ static_cast<Literal>(random() % 3 == 0); };
    while (draws > 0) {
        const uint64_t kind = random() % 16;
        draws -= kind < 7 ? 1 : 0;
        if (kind < 2) {
            made.push_back(circuit.Event(probability()));
        } else if (kind < 3) {
            std::vector<double> shares(2 + random() % 3);
            std::ranges::generate(shares, probability);
            const double total = std::reduce(shares.begin(), shares.end()) + (random() % 2 == 0 ? 0 : 0.5);
            std::ranges::for_each(shares, [&](double& share) { share /= total; });
            std::ranges::copy(circuit.Alternatives(shares), std::back_inserter(made));
        } else if (kind < 7) {
            const Literal condition = pick();
            made.push_back(circuit.Chance(condition, probability()));
        } else if (kind < 8) {
            made.push_back(circuit.Rekey(pick(), circuit.size()));
        } else {
            Literals operands(2 + random() % (kind < 14 ? 2 : 6));
            std::ranges::generate(operands, pick);
            made.push_back(kind % 2 == 0 ? circuit.All(operands) : circuit.Any(operands));
        }
    }
    return made;
}

// Sums the probabilities of the worlds that hold each event.
class WorldList {
public:
    WorldList(const Circuit& circuit, const Literals& events)
        : circuit_(circuit), events_(events), values_(circuit.size()), sums_(events.size()) {
        Visit(1, 1);
    }

    double operator[](size_t event) const { return sums_[event]; }

private:
    bool Holds(Literal literal) const { return values_[NodeOf(literal)] != (literal & 1); }

    void Visit(uint32_t node, double weight) {
        if (node == circuit_.size()) {
            for (size_t i = 0; i < events_.size(); ++i) {
                sums_[i] += Holds(events_[i]) ? weight : 0;
            }
            return;
        }
        const double chance = ChanceOf(node);
        for (const bool value : {false, true}) {
            values_[node] = value ? 1 : 0;
            if (chance != (value ? 0 : 1)) {
                Visit(node + 1, weight * (value ? chance : 1 - chance));
            }
        }
    }

    // That the node holds, given those before it.
    double ChanceOf(uint32_t node) const {
        if (const auto choice = circuit_.ChoiceOf(2 * node)) {
            double left = 1;
            for (uint32_t other = node; (other = circuit_.PreviousAlternative(other)) != 0;) {
                if (Holds(2 * other)) {
                    return 0;
                }
                left -= circuit_.probability(other);
            }
            const bool forced =
                circuit_.choice(*choice).exhaustive() && circuit_.choice(*choice).last == node;
            return forced ? 1 : circuit_.probability(node) / left;
        }
        if (!std::ranges::all_of(circuit_.operands(node), [&](Literal operand) { return Holds(operand); })) {
            return 0;
        }
        return circuit_.kind(node) == Circuit::Kind::kChance ? circuit_.probability(node) : 1;
    }

    const Circuit& circuit_;
    Literals events_;
    std::vector<uint32_t> values_;
    std::vector<double> sums_;
};

}  // namespace acer
