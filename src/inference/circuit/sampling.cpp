#include "inference/circuit/sampling.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "inference/circuit/component.h"

namespace acer {
namespace {

constexpr uint64_t kAllWorlds = ~uint64_t{0};

uint64_t FlipOf(Literal literal) {
    return IsNegated(literal) ? kAllWorlds : 0;
}

// The worlds of this word that are among the first `worlds`.
uint64_t Within(int64_t word, int64_t worlds) {
    const int64_t left = worlds - word * kWorldsPerWord;
    return left >= kWorldsPerWord ? kAllWorlds : (uint64_t{1} << left) - 1;
}

int64_t WordsFor(int64_t worlds) {
    return worlds / kWorldsPerWord + (worlds % kWorldsPerWord != 0 ? 1 : 0);
}

// On entry `worlds` has the worlds, from `first_word` on, in which the node's operands hold. On return it has
// those in which the node does.
inline void ApplyDraw(const Circuit& circuit, Draws& draws, uint32_t node, Circuit::Kind kind,
                      int64_t first_word, std::span<uint64_t> worlds) {
    if (kind == Circuit::Kind::kRecorded) {
        const std::span<const uint64_t> recorded = circuit.recorded(node);
        for (int64_t i = 0; i < std::ssize(worlds); ++i) {
            worlds[i] = first_word + i < std::ssize(recorded) ? recorded[first_word + i] : 0;
        }
    } else if (kind == Circuit::Kind::kChance || kind == Circuit::Kind::kAlternative) {
        const Draw draw = draws.Of(node);
        for (int64_t i = 0; i < std::ssize(worlds); ++i) {
            worlds[i] = draw.Successes(first_word + i, worlds[i]);
        }
    }
}

// The values of a component's nodes in a run of consecutive words.
class Block {
public:
    Block(const Circuit& circuit, uint64_t seed) : circuit_(circuit), draws_(circuit, seed) {}

    void Load(const Component& component);
    // The most words that one Evaluate() can compute.
    int64_t capacity() const { return capacity_; }
    void Evaluate(int64_t first_word, int64_t words);
    uint64_t Worlds(Literal literal, int64_t offset) const {
        return values_[NodeOf(literal) * capacity_ + offset] ^ FlipOf(literal);
    }

private:
    // A small component stays in the cache. A large one takes a few words for each node.
    static constexpr int64_t kCachedWords = 32768;
    static constexpr int64_t kFewestWords = 4;
    static constexpr int64_t kMostWords = 32;

    const Circuit& circuit_;
    Draws draws_;
    const Component* component_ = nullptr;
    int64_t capacity_ = 0;
    Vector<uint64_t> values_;
};

void Block::Load(const Component& component) {
    component_ = &component;
    capacity_ = std::clamp(kCachedWords / (component.size() + 1), kFewestWords, kMostWords);
    values_.resize(component.size() * capacity_);
}

void Block::Evaluate(int64_t first_word, int64_t words) {
    for (uint32_t node = 0; node < component_->size(); ++node) {
        host::PollInterrupts();
        const std::span<uint64_t> value(&values_[node * capacity_], words);
        std::ranges::fill(value, kAllWorlds);
        for (const Literal operand : component_->OperandsOf(node)) {
            const uint64_t* const other = &values_[NodeOf(operand) * capacity_];
            for (int64_t i = 0; i < words; ++i) {
                value[i] &= other[i] ^ FlipOf(operand);
            }
        }
        const Component::Node& gate = component_->nodes[node];
        ApplyDraw(circuit_, draws_, gate.origin, gate.kind, first_word, value);
    }
}

// Whether `most` worlds are all but certain to yield too few that hold the evidence. Uses Chernoff bounds, on
// the rate of acceptance and then on what the remaining worlds add. Each fails with probability under
// e^-kSurprise.
bool IsHopeless(const AcceptedWorlds& accepted, int64_t wanted, int64_t most) {
    constexpr double kSurprise = 21;
    auto at_most = [](double mean) { return mean + std::sqrt(2 * kSurprise * mean) + 2 * kSurprise; };
    const double rate = at_most(accepted.count) / accepted.drawn;
    return at_most(rate * (most - accepted.drawn)) < wanted - accepted.count;
}

// Accepts the worlds of one word, up to the one that makes `wanted`.
void Accept(int64_t word, uint64_t drawn, uint64_t evidence, int64_t wanted, AcceptedWorlds& accepted) {
    evidence &= drawn;
    while (CountBits(evidence) > wanted - accepted.count) {
        evidence ^= std::bit_floor(evidence);
    }
    if (evidence != 0) {
        accepted.words.push_back({word, evidence});
    }
    accepted.count += CountBits(evidence);
    accepted.drawn += std::bit_width(accepted.count == wanted ? evidence : drawn);
}

// Calls visit(event's position, place among the accepted words, the accepted worlds in which it holds).
void VisitAccepted(const Circuit& circuit, std::span<const Literal> events, uint64_t seed,
                   const AcceptedWorlds& accepted, auto visit) {
    const std::span<const AcceptedWorlds::Word> words = accepted.words;
    for (size_t position = 0; position < events.size(); ++position) {
        for (size_t i = 0; events[position] == kAlways && i < words.size(); ++i) {
            host::PollInterrupts();
            visit(position, i, words[i].worlds);
        }
    }
    Ancestry ancestry(circuit, events);
    Block block(circuit, seed);
    for (Component component; ancestry.Next(component);) {
        block.Load(component);
        for (size_t first = 0; first < words.size();) {
            int64_t length = 1;
            while (length < block.capacity() && first + length < words.size() &&
                   words[first + length].number == words[first].number + length) {
                ++length;
            }
            block.Evaluate(words[first].number, length);
            for (size_t e = 0; e < component.events.size(); ++e) {
                for (int64_t i = 0; i < length; ++i) {
                    visit(component.positions[e], first + i,
                          block.Worlds(component.events[e], i) & words[first + i].worlds);
                }
            }
            first += length;
        }
    }
}

}  // namespace

Vector<int64_t> CountWorlds(const Circuit& circuit, std::span<const Literal> events, uint64_t seed,
                            int64_t worlds, int64_t skipped) {
    ACER_ASSERT(skipped % kWorldsPerWord == 0 && skipped <= worlds);
    Vector<int64_t> counts(events.size());
    std::ranges::transform(events, counts.begin(),
                           [&](Literal event) { return event == kAlways ? worlds - skipped : 0; });
    const int64_t words = WordsFor(worlds);
    Ancestry ancestry(circuit, events);
    Block block(circuit, seed);
    for (Component component; ancestry.Next(component);) {
        block.Load(component);
        for (int64_t first = skipped / kWorldsPerWord; first < words; first += block.capacity()) {
            const int64_t length = std::min(block.capacity(), words - first);
            block.Evaluate(first, length);
            for (size_t e = 0; e < component.events.size(); ++e) {
                int64_t& count = counts[component.positions[e]];
                for (int64_t i = 0; i < length; ++i) {
                    count += CountBits(block.Worlds(component.events[e], i) & Within(first + i, worlds));
                }
            }
        }
    }
    return counts;
}

AcceptedWorlds AcceptWorlds(const Circuit& circuit, Literal evidence, uint64_t seed, int64_t wanted,
                            int64_t most) {
    // Not once for each Block, because where the run stops must not depend on the circuit's size.
    constexpr int64_t kWordsPerCheck = 64;
    const Component component = Ancestry(circuit, {&evidence, 1}).Whole();
    Block block(circuit, seed);
    block.Load(component);
    AcceptedWorlds accepted;
    for (int64_t word = 0; accepted.count < wanted && accepted.drawn < most; ++word) {
        if (word > 0 && word % kWordsPerCheck == 0) {
            host::PollInterrupts();
            if (evidence == kNever || IsHopeless(accepted, wanted, most)) {
                break;
            }
        }
        const int64_t offset = word % block.capacity();
        if (offset == 0) {
            block.Evaluate(word, block.capacity());
        }
        const uint64_t holds =
            NodeOf(evidence) == 0 ? FlipOf(evidence) : block.Worlds(component.events[0], offset);
        Accept(word, Within(word, most), holds, wanted, accepted);
    }
    return accepted;
}

Vector<int64_t> CountAmong(const Circuit& circuit, std::span<const Literal> events, uint64_t seed,
                           const AcceptedWorlds& accepted) {
    Vector<int64_t> counts(events.size());
    VisitAccepted(circuit, events, seed, accepted,
                  [&](size_t event, size_t, uint64_t worlds) { counts[event] += CountBits(worlds); });
    return counts;
}

Vector<uint64_t> WorldsAmong(const Circuit& circuit, Literal event, uint64_t seed,
                             const AcceptedWorlds& accepted) {
    Vector<uint64_t> found(accepted.words.size());
    VisitAccepted(circuit, {&event, 1}, seed, accepted,
                  [&](size_t, size_t word, uint64_t worlds) { found[word] = worlds; });
    return found;
}

bool SampledWorld::Holds(Literal literal) {
    const uint32_t node = NodeOf(literal);
    if (node >= values_.size() || values_[node].word != world_ / kWorldsPerWord) {
        Evaluate(node);
    }
    return (((values_[node].worlds ^ FlipOf(literal)) >> (world_ % kWorldsPerWord)) & 1) != 0;
}

void SampledWorld::Evaluate(uint32_t root) {
    const host::HeapScope scope(heap_);
    const int64_t word = world_ / kWorldsPerWord;
    values_.resize(circuit_.size());
    values_[0].word = word;
    auto known = [&](uint32_t node) { return values_[node].word == word; };
    auto operands_of = [&](uint32_t node) { return circuit_.operands(node); };
    ComputeAncestors(root, pending_, operands_of, known, [&](uint32_t node) {
        uint64_t worlds = kAllWorlds;
        for (const Literal operand : circuit_.operands(node)) {
            worlds &= values_[NodeOf(operand)].worlds ^ FlipOf(operand);
        }
        ApplyDraw(circuit_, draws_, node, circuit_.kind(node), word, {&worlds, 1});
        values_[node] = {word, worlds};
    });
}

WorldSieve::WorldSieve(const Circuit& circuit, uint64_t seed, int64_t worlds)
    : circuit_(circuit), draws_(circuit, seed), words_(WordsFor(worlds)) {}

bool WorldSieve::Occurs(Literal literal) {
    const host::HeapScope scope(heap_);
    const bool forgets = values_.size() > most_words_;
    if (forgets) {
        for (const uint32_t node : known_) {
            places_[node] = kUnknown;
        }
        known_.clear();
        values_.clear();
    }
    places_.resize(circuit_.size(), kUnknown);
    Evaluate(NodeOf(literal));
    // Grow the cache if refilling it took much of its room, or it would be emptied again and again.
    most_words_ = forgets ? std::max(most_words_, 4 * values_.size()) : most_words_;
    return std::ranges::any_of(WordsOf(NodeOf(literal)),
                               [&](uint64_t word) { return word != FlipOf(literal); });
}

void WorldSieve::Evaluate(uint32_t root) {
    auto known = [&](uint32_t node) { return places_[node] != kUnknown; };
    auto operands_of = [&](uint32_t node) { return circuit_.operands(node); };
    ComputeAncestors(root, pending_, operands_of, known, [&](uint32_t node) {
        places_[node] = static_cast<uint32_t>(known_.size());
        known_.push_back(node);
        values_.resize(values_.size() + words_, node == 0 ? 0 : kAllWorlds);
        const std::span<uint64_t> worlds = WordsOf(node);
        for (const Literal operand : circuit_.operands(node)) {
            std::ranges::transform(worlds, WordsOf(NodeOf(operand)), worlds.begin(),
                                   [&](uint64_t own, uint64_t its) { return own & (its ^ FlipOf(operand)); });
        }
        ApplyDraw(circuit_, draws_, node, circuit_.kind(node), 0, worlds);
    });
}

}  // namespace acer
