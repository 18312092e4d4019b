#include "inference/circuit/bearing.h"

#include <cmath>

#include "inference/circuit/component.h"

namespace acer {
namespace {

double Share(int64_t part, int64_t whole) {
    return whole == 0 ? NAN : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

Vector<uint32_t> DrawsAmongAncestors(const Circuit& circuit, std::span<const Literal> literals) {
    const Component whole = Ancestry(circuit, literals).Whole();
    Vector<uint32_t> draws;
    for (uint32_t node = 0; node < whole.size(); ++node) {
        host::PollInterrupts();
        const Component::Node& own = whole.nodes[node];
        if (own.kind == Circuit::Kind::kChance) {
            draws.push_back(own.origin);
        } else if (own.kind == Circuit::Kind::kAlternative && own.leader == node) {
            for (const auto& alternative :
                 Outcomes(circuit, *circuit.ChoiceOf(2 * own.origin)).alternatives) {
                draws.push_back(alternative.node);
            }
        }
    }
    return draws;
}

Vector<Bearing> SampleBearings(const Circuit& circuit, Literal condition, std::span<const uint32_t> draws,
                               uint64_t seed, const AcceptedWorlds& accepted) {
    const Vector<uint64_t> holds = WorldsAmong(circuit, condition, seed, accepted);
    int64_t hits = 0;
    for (const uint64_t worlds : holds) {
        hits += CountBits(worlds);
    }
    Draws streams(circuit, seed);
    Vector<Bearing> bearings;
    for (const uint32_t node : draws) {
        const Draw draw = streams.Of(node);
        int64_t present = 0;
        int64_t present_hits = 0;
        for (size_t i = 0; i < holds.size(); ++i) {
            host::PollInterrupts();
            const uint64_t worlds = draw.Successes(accepted.words[i].number, accepted.words[i].worlds);
            present += CountBits(worlds);
            present_hits += CountBits(worlds & holds[i]);
        }
        bearings.push_back({node, Share(present_hits, hits), Share(present_hits, present),
                            Share(hits - present_hits, accepted.count - present)});
    }
    return bearings;
}

}  // namespace acer
