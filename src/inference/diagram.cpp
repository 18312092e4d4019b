#include "inference/diagram.h"

#include <algorithm>
#include <utility>

namespace acer {
namespace {

constexpr Edge kUnknown = UINT32_MAX;
constexpr size_t kFirstSlots = 128;

size_t Hash(uint32_t a, uint32_t b, uint32_t c) {
    const uint64_t sum = a * 0x9e3779b97f4a7c15 + b * 0xbf58476d1ce4e5b9 + c * 0x94d049bb133111eb;
    return ((sum ^ (sum >> 29)) * 0xd6e8feb86659fd93) >> 32;
}

}  // namespace

Diagram::Diagram(size_t most_nodes)
    : most_nodes_(most_nodes), nodes_(1), slots_(kFirstSlots), memo_(kFirstSlots) {}

inline uint32_t& Diagram::SlotOf(const Decision& node) {
    const size_t mask = slots_.size() - 1;
    size_t slot = Hash(node.variable, node.low, node.high) & mask;
    while (slots_[slot] != 0 && nodes_[slots_[slot]] != node) {
        slot = (slot + 1) & mask;
    }
    return slots_[slot];
}

void Diagram::Rehash(size_t slots) {
    slots_.assign(slots, 0);
    for (uint32_t number = 1; number < nodes_.size(); ++number) {
        host::PollInterrupts();
        SlotOf(nodes_[number]) = number;
    }
}

// A low edge is never stored negated, which leaves one way to write each function.
Edge Diagram::Decide(uint32_t level, Edge low, Edge high) {
    if (low == high) {
        return low;
    }
    if (2 * nodes_.size() > slots_.size()) {
        Rehash(2 * slots_.size());
    }
    const Edge flip = low & 1;
    const Decision node = {level, low ^ flip, high ^ flip};
    uint32_t& slot = SlotOf(node);
    if (slot == 0) {
        nodes_.push_back(node);
        slot = static_cast<uint32_t>(nodes_.size() - 1);
    }
    return 2 * slot + flip;
}

inline Edge Diagram::Cofactor(Edge edge, uint32_t level, Edge Decision::*side) const {
    const Decision& node = nodes_[NodeOf(edge)];
    return node.variable == level ? node.*side ^ (edge & 1) : edge;
}

inline Diagram::Conjunction& Diagram::MemoOf(Edge f, Edge g) {
    return memo_[Hash(f, g, 0) & (memo_.size() - 1)];
}

// The conjunction if it is plain or remembered, else kUnknown. Here f <= g.
inline Edge Diagram::Recall(Edge f, Edge g) {
    if (f == kNever || f == Not(g)) {
        return kNever;
    }
    if (f == kAlways || f == g) {
        return g;
    }
    const Conjunction& memo = MemoOf(f, g);
    return memo.f == f && memo.g == g ? memo.result : kUnknown;
}

// The memo grows with the work, not with the nodes: to find two diagrams disjoint makes none.
inline void Diagram::Remember(const Conjunction& conjunction) {
    if (++remembered_ > memo_.size() && 2 * memo_.size() <= most_nodes_) {
        for (const Conjunction& old : std::exchange(memo_, Vector<Conjunction>(2 * memo_.size()))) {
            MemoOf(old.f, old.g) = old;
        }
    }
    MemoOf(conjunction.f, conjunction.g) = conjunction;
}

std::optional<Edge> Diagram::And(Edge f, Edge g, Leash& leash) {
    stack_.clear();
    for (;;) {
        if (f > g) {
            std::swap(f, g);
        }
        Edge result = Recall(f, g);
        if (result == kUnknown) {
            if (!leash.Step() || nodes_.size() >= most_nodes_) {
                return std::nullopt;
            }
            const uint32_t level = std::max(LevelOf(f), LevelOf(g));
            stack_.push_back({f, g, level, kUnknown});
            f = Cofactor(f, level, &Decision::low);
            g = Cofactor(g, level, &Decision::low);
            continue;
        }
        for (; !stack_.empty() && stack_.back().low != kUnknown; stack_.pop_back()) {
            const Frame& done = stack_.back();
            result = Decide(done.level, done.low, result);
            Remember({done.f, done.g, result});
        }
        if (stack_.empty()) {
            return result;
        }
        Frame& frame = stack_.back();
        frame.low = result;
        f = Cofactor(frame.f, frame.level, &Decision::high);
        g = Cofactor(frame.g, frame.level, &Decision::high);
    }
}

Vector<Decision> Diagram::Extract(std::span<Edge> roots) const {
    // First 1 for a node that is reached, then its number in the copy.
    Vector<uint32_t> numbers(nodes_.size());
    for (const Edge root : roots) {
        numbers[NodeOf(root)] = 1;
    }
    size_t count = 1;
    for (size_t node = nodes_.size() - 1; node > 0; --node) {
        if (numbers[node] != 0) {
            host::PollInterrupts();
            numbers[NodeOf(nodes_[node].low)] = numbers[NodeOf(nodes_[node].high)] = 1;
            ++count;
        }
    }
    numbers[0] = 0;
    auto moved = [&](Edge edge) { return 2 * numbers[NodeOf(edge)] + (edge & 1); };
    Vector<Decision> copy(count);
    for (uint32_t node = 1, next = 1; next < count; ++node) {
        if (numbers[node] != 0) {
            copy[next] = {nodes_[node].variable, moved(nodes_[node].low), moved(nodes_[node].high)};
            numbers[node] = next++;
        }
    }
    std::ranges::transform(roots, roots.begin(), moved);
    return copy;
}

void Diagram::Collect(std::span<Edge> roots) {
    const Vector<Decision> kept = Extract(roots);
    nodes_.assign(kept.begin(), kept.end());
    Rehash(slots_.size());
    std::ranges::fill(memo_, Conjunction{});
    remembered_ = 0;
}

}  // namespace acer
