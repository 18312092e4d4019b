#include "inference/exact/diagram.h"

#include <algorithm>
#include <utility>

namespace acer {
namespace {

constexpr Edge kUnknown = UINT32_MAX;
constexpr size_t kFirstSlots = 128;
constexpr int kLongestList = 4;

size_t Hash(uint32_t a, uint32_t b, uint32_t c) {
    const uint64_t sum = a * 0x9e3779b97f4a7c15 + b * 0xbf58476d1ce4e5b9 + c * 0x94d049bb133111eb;
    return ((sum ^ (sum >> 29)) * 0xd6e8feb86659fd93) >> 32;
}

Edge Moved(Edge edge, std::span<const uint32_t> numbers) {
    return 2 * numbers[NodeOf(edge)] + (edge & 1);
}

}  // namespace

Diagram::Diagram(size_t most_nodes)
    : most_nodes_(most_nodes), nodes_(1), parents_(1), slots_(kFirstSlots), memo_(kFirstSlots) {}

inline uint32_t& Diagram::SlotOf(const Decision& node) {
    const size_t mask = slots_.size() - 1;
    size_t slot = Hash(node.variable, node.low, node.high) & mask;
    while (slots_[slot] != 0 && nodes_[slots_[slot]] != node) {
        slot = (slot + 1) & mask;
    }
    return slots_[slot];
}

void Diagram::GrowSlots() {
    for (const uint32_t number : std::exchange(slots_, Vector<uint32_t>(2 * slots_.size()))) {
        if (number != 0) {
            host::PollInterrupts();
            SlotOf(nodes_[number]) = number;
        }
    }
}

// The unique table: returns where the node's number is kept. If that is 0, the caller must fill it in. A
// large hash table misses the cache every time, so the first few parents of a node are listed under their
// younger child instead, which was usually made a moment ago. Only the rest go into slots_.
inline uint32_t& Diagram::PlaceOf(const Decision& node) {
    uint32_t* place = &parents_[NodeOf(std::max(node.low, node.high))].first_parent;
    for (int i = 0; i < kLongestList; ++i, place = &parents_[*place].next_parent) {
        if (*place == 0 || nodes_[*place] == node) {
            return *place;
        }
    }
    if (2 * used_slots_ >= slots_.size()) {
        GrowSlots();
    }
    uint32_t& slot = SlotOf(node);
    used_slots_ += slot == 0 ? 1 : 0;
    return slot;
}

// A low edge is never stored negated, which leaves one way to write each function.
Edge Diagram::Decide(uint32_t level, Edge low, Edge high) {
    ACER_ASSERT(level > LevelOf(low) && level > LevelOf(high));
    if (low == high) {
        return low;
    }
    const Edge flip = low & 1;
    const Decision node = {level, low ^ flip, high ^ flip};
    uint32_t& place = PlaceOf(node);
    if (place != 0) {
        return 2 * place + flip;
    }
    const uint32_t number = place = nodes_.size();
    nodes_.push_back(node);
    parents_.emplace_back();
    return 2 * number + flip;
}

inline Edge Diagram::Cofactor(Edge edge, uint32_t level, Edge Decision::*side) const {
    const Decision& node = nodes_[NodeOf(edge)];
    return node.variable == level ? node.*side ^ (edge & 1) : edge;
}

inline Diagram::Conjunction& Diagram::MemoOf(Edge f, Edge g) {
    return memo_[Hash(f, g, 0) & (memo_.size() - 1)];
}

// The conjunction if it is trivial or in the memo, else kUnknown.
inline Edge Diagram::Recall(Edge f, Edge g) {
    if (std::min(f, g) == kNever || f == Not(g)) {
        return kNever;
    }
    if (std::min(f, g) == kAlways || f == g) {
        return std::max(f, g);
    }
    const Conjunction& memo = MemoOf(f, g);
    return memo.f == f && memo.g == g ? memo.result : kUnknown;
}

// The memo grows with the number of conjunctions, not of nodes, because many conjunctions make no node.
inline void Diagram::Remember(const Conjunction& conjunction) {
    if (++remembered_ > memo_.size() && 2 * memo_.size() <= most_nodes_) {
        for (const Conjunction& old : std::exchange(memo_, Vector<Conjunction>(2 * memo_.size()))) {
            MemoOf(old.f, old.g) = old;
        }
    }
    MemoOf(conjunction.f, conjunction.g) = conjunction;
}

std::optional<Edge> Diagram::And(Edge f, Edge g, bool disjoint, CompileBudget& budget) {
    return disjoint ? Conjoin<true>(f, g, budget) : Conjoin<false>(f, g, budget);
}

template <bool kDisjoint>
std::optional<Edge> Diagram::Conjoin(Edge f, Edge g, CompileBudget& budget) {
    stack_.clear();
    for (;;) {
        // An ordinary conjunction proves nothing about overlap, so the memo keeps the two kinds apart by
        // storing their operands in opposite orders.
        if ((f > g) != kDisjoint) {
            std::swap(f, g);
        }
        if (kDisjoint && (g == kNever || g == f) && f != kAlways) {
            return kOverlap;
        }
        Edge result = Recall(f, g);
        if (result == kUnknown) {
            if (!budget.Step() || nodes_.size() >= most_nodes_) {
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

// Numbers the nodes that the roots reach in their present order. The leaf and all others get 0.
Vector<uint32_t> Diagram::Renumber(std::span<const Edge> roots) const {
    Vector<uint32_t> numbers(nodes_.size());
    for (const Edge root : roots) {
        numbers[NodeOf(root)] = 1;
    }
    for (size_t node = nodes_.size() - 1; node > 0; --node) {
        if (numbers[node] != 0) {
            host::PollInterrupts();
            numbers[NodeOf(nodes_[node].low)] = numbers[NodeOf(nodes_[node].high)] = 1;
        }
    }
    numbers[0] = 0;
    for (uint32_t count = 0; uint32_t & number : numbers) {
        count += number;
        number *= count;
    }
    return numbers;
}

Vector<Decision> Diagram::Copy(std::span<const uint32_t> numbers, std::span<Edge> roots) const {
    Vector<Decision> copy(std::ranges::max(numbers) + 1);
    for (size_t node = 1; node < nodes_.size(); ++node) {
        if (numbers[node] != 0) {
            const auto [level, low, high] = nodes_[node];
            copy[numbers[node]] = {level, Moved(low, numbers), Moved(high, numbers)};
        }
    }
    for (Edge& root : roots) {
        root = Moved(root, numbers);
    }
    return copy;
}

Vector<Decision> Diagram::Extract(std::span<Edge> roots) const {
    return Copy(Renumber(roots), roots);
}

void Diagram::Collect(std::span<Edge> roots) {
    const Vector<uint32_t> numbers = Renumber(roots);
    const Vector<Decision> kept = Copy(numbers, roots);
    nodes_.assign(kept.begin(), kept.end());
    parents_.assign(nodes_.size(), {});
    std::ranges::fill(slots_, 0);
    used_slots_ = 0;
    for (uint32_t number = 1; number < nodes_.size(); ++number) {
        host::PollInterrupts();
        PlaceOf(nodes_[number]) = number;
    }
    // Without the memo, the next link of a chain would be worked out all the way down.
    auto survives = [&](Edge edge) { return numbers[NodeOf(edge)] != 0; };
    for (const auto [f, g, result] : std::exchange(memo_, Vector<Conjunction>(memo_.size()))) {
        if (survives(f) && survives(g) && (NodeOf(result) == 0 || survives(result))) {
            host::PollInterrupts();
            const Conjunction moved = {Moved(f, numbers), Moved(g, numbers), Moved(result, numbers)};
            MemoOf(moved.f, moved.g) = moved;
        }
    }
    remembered_ = 0;
}

}  // namespace acer
