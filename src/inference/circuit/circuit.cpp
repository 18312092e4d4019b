#include "inference/circuit/circuit.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/error.h"

namespace acer {
namespace {

constexpr size_t kMostNodes = (size_t{1} << 29) - 1;
constexpr size_t kFirstSlots = 64;

[[noreturn]] void ThrowTooLarge() {
    throw Error(sqlstate::kProgramLimitExceeded, "the rules give too many possible events")
        .Hint("Narrow the rules' conditions or windows.");
}

}  // namespace

Circuit::Circuit() : heap_(host::CurrentHeap()), slots_(kFirstSlots) {
    nodes_.push_back(Node{0, 0, 0, 0, Kind::kConstant});
}

template <typename Fits>
uint32_t& Circuit::Probe(uint64_t key, Fits fits) {
    const size_t mask = slots_.size() - 1;
    size_t slot = key & mask;
    while (slots_[slot] != 0 && !(nodes_[slots_[slot]].key == key && fits(slots_[slot]))) {
        slot = (slot + 1) & mask;
    }
    return slots_[slot];
}

// Derives a key that no node has, by mixing in a repeat count. Bisection finds the first unused count, so
// that n equal rows do not take n^2 steps.
uint64_t Circuit::UnusedKey(uint64_t key) {
    auto taken = [&](uint64_t repeat) {
        return Probe(MixKey(key, repeat), [](uint32_t) { return true; }) != 0;
    };
    uint64_t free = 0;
    for (; taken(free); free = 2 * free + 1) {
    }
    for (uint64_t low = (free + 1) / 2; low < free;) {
        const uint64_t middle = low + (free - low) / 2;
        if (taken(middle)) {
            low = middle + 1;
        } else {
            free = middle;
        }
    }
    return MixKey(key, free);
}

Literal Circuit::Add(Node node, std::span<const Literal> operands) {
    const host::HeapScope scope(heap_);
    if (nodes_.size() == kMostNodes || operands_.size() + operands.size() > UINT32_MAX) {
        ThrowTooLarge();
    }
    auto place = [&](uint32_t number) { Probe(nodes_[number].key, [](uint32_t) { return false; }) = number; };
    if (2 * nodes_.size() > slots_.size()) {
        host::PollInterrupts();
        slots_.assign(2 * slots_.size(), 0);
        for (uint32_t number = 1; number < size(); ++number) {
            place(number);
        }
    }
    if (!operands.empty()) {
        ACER_ASSERT(std::ranges::is_sorted(operands) && operands.front() > kAlways &&
                    NodeOf(operands.back()) < size());
        node.first = static_cast<uint32_t>(operands_.size());
        node.count = operands.size();
        operands_.insert(operands_.end(), operands.begin(), operands.end());
    }
    nodes_.push_back(node);
    draws_ += node.kind != Kind::kAnd ? 1 : 0;
    place(size() - 1);
    return 2 * (size() - 1);
}

Literal Circuit::AddChance(Literal condition, double probability, uint64_t key) {
    if (condition == kNever || probability <= 0 || probability >= 1) {
        return probability <= 0 ? kNever : condition;
    }
    key = UnusedKey(MixKey(MixKey(key, KeyOf(condition)), std::bit_cast<uint64_t>(probability)));
    return Add(Node{key, probability, 0, 0, Kind::kChance}, {&condition, condition == kAlways ? 0U : 1U});
}

ChoiceId Circuit::AddChoice(uint64_t key, double rounding) {
    const host::HeapScope scope(heap_);
    choices_.push_back({key, rounding});
    return static_cast<ChoiceId>(choices_.size() - 1);
}

Literal Circuit::AddAlternative(ChoiceId choice, double probability, uint64_t key) {
    Choice& event = choices_[choice];
    event.total += probability;
    if (probability <= 0 || probability >= 1) {
        return probability <= 0 ? kNever : kAlways;
    }
    key = UnusedKey(MixKey(key, std::bit_cast<uint64_t>(probability)));
    const Literal literal = Add(Node{key, probability, choice, event.last, Kind::kAlternative}, {});
    event.last = NodeOf(literal);
    ++event.nodes;
    return literal;
}

Literal Circuit::AddRecorded(std::span<const uint64_t> worlds, uint64_t key) {
    const host::HeapScope scope(heap_);
    if (worlds.size() > kMostNodes || recorded_.size() + worlds.size() > UINT32_MAX) {
        ThrowTooLarge();
    }
    const auto first = static_cast<uint32_t>(recorded_.size());
    recorded_.insert(recorded_.end(), worlds.begin(), worlds.end());
    return Add(Node{UnusedKey(key), 0, first, static_cast<uint32_t>(worlds.size()), Kind::kRecorded}, {});
}

Literal Circuit::InternGate(uint64_t key, std::span<const Literal> operands) {
    const uint32_t known = Probe(key, [&](uint32_t node) {
        return kind(node) == Kind::kAnd && std::ranges::equal(this->operands(node), operands);
    });
    return known != 0 ? 2 * known : Add(Node{key, 0, 0, 0, Kind::kAnd}, operands);
}

Literal Circuit::Rekey(Literal literal, uint64_t key) {
    return NodeOf(literal) == 0 ? literal : InternGate(key, {&literal, 1});
}

// Removes the newest node first, so that no probe sequence in slots_ is cut short by a freed slot.
void Circuit::DiscardGatesFrom(uint32_t first) {
    for (; size() > first; nodes_.pop_back()) {
        host::PollInterrupts();
        ACER_ASSERT(kind(size() - 1) == Kind::kAnd);
        Probe(nodes_.back().key, [&](uint32_t node) { return node == size() - 1; }) = 0;
        operands_.resize(nodes_.back().first);
    }
}

Literal Circuit::If(Literal condition, Literal then, Literal otherwise) {
    if (then == otherwise) {
        return then;
    }
    if (then == kAlways || otherwise == kAlways) {
        return then == kAlways ? Or(condition, otherwise) : Or(Not(condition), then);
    }
    const Literal taken = And(condition, then);
    return Or(taken, And(Not(condition), otherwise));
}

Literal Circuit::Gate(std::span<const Literal> operands, Literal flip) {
    const host::HeapScope scope(heap_);
    scratch_.clear();
    for (const Literal operand : operands) {
        if ((operand ^ flip) == kNever) {
            return kNever;
        }
        if ((operand ^ flip) != kAlways) {
            scratch_.push_back(operand ^ flip);
        }
    }
    std::ranges::sort(scratch_);
    scratch_.erase(std::unique(scratch_.begin(), scratch_.end()), scratch_.end());
    if (std::ranges::adjacent_find(scratch_, {}, NodeOf) != scratch_.end() || !AlternativesCanHold()) {
        return kNever;
    }
    if (scratch_.size() <= 1) {
        return scratch_.empty() ? kAlways : scratch_[0];
    }
    uint64_t sum = 0;
    for (const Literal operand : scratch_) {
        sum += MixKey(0, KeyOf(operand));
    }
    return InternGate(MixKey(sum, 0), scratch_);
}

// False if the operands in scratch_ affirm two alternatives of one event, or deny all that it has.
bool Circuit::AlternativesCanHold() {
    by_choice_.clear();
    for (size_t i = 0; !choices_.empty() && i < scratch_.size(); ++i) {
        if (kind(NodeOf(scratch_[i])) == Kind::kAlternative) {
            by_choice_.emplace_back(nodes_[NodeOf(scratch_[i])].first, scratch_[i]);
        }
    }
    std::ranges::sort(by_choice_);
    for (auto next = by_choice_.begin(); next != by_choice_.end();) {
        const ChoiceId id = next->first;
        const auto first = next;
        int affirmed = 0;
        double denied = 0;
        for (; next != by_choice_.end() && next->first == id; ++next) {
            affirmed += IsNegated(next->second) ? 0 : 1;
            denied += IsNegated(next->second) ? probability(NodeOf(next->second)) : 0;
        }
        // The sum alone would overlook an alternative that is smaller than the rounding.
        const bool denies_all = affirmed == 0 && next - first == choices_[id].nodes;
        if (affirmed > 1 || (denies_all && denied >= 1 - choices_[id].rounding)) {
            return false;
        }
    }
    return true;
}

std::optional<ChoiceId> Circuit::ChoiceOf(Literal literal) const {
    const Node& node = nodes_[NodeOf(literal)];
    return node.kind == Kind::kAlternative && !IsNegated(literal) ? std::optional(node.first) : std::nullopt;
}

bool Circuit::Exclusive(Literal a, Literal b) const {
    return a == Not(b) || (a != b && ChoiceOf(a) && ChoiceOf(a) == ChoiceOf(b));
}

size_t Circuit::bytes() const {
    return nodes_.size() * sizeof(Node) + (operands_.size() + slots_.size()) * sizeof(uint32_t) +
           choices_.size() * sizeof(Choice) + recorded_.size() * sizeof(uint64_t);
}

template <typename Self, typename Visit>
void Circuit::ForEachArray(Self& circuit, Visit visit) {
    visit(circuit.nodes_);
    visit(circuit.operands_);
    visit(circuit.choices_);
    visit(circuit.recorded_);
}

size_t Circuit::ImageBytes() const {
    size_t bytes = 0;
    ForEachArray(*this, [&](const auto& array) { bytes += sizeof(size_t) + std::span(array).size_bytes(); });
    return bytes;
}

void Circuit::SaveImage(char* image) const {
    ForEachArray(*this, [&](const auto& array) {
        const size_t size = array.size();
        std::memcpy(image, &size, sizeof(size));
        image = std::copy_n(reinterpret_cast<const char*>(array.data()), std::span(array).size_bytes(),
                            image + sizeof(size));
    });
}

Circuit Circuit::FromImage(const char* image) {
    Circuit circuit;
    ForEachArray(circuit, [&](auto& array) {
        size_t size = 0;
        std::memcpy(&size, image, sizeof(size));
        array.resize(size);
        const size_t bytes = std::span(array).size_bytes();
        std::copy_n(image + sizeof(size), bytes, reinterpret_cast<char*>(array.data()));
        image += sizeof(size) + bytes;
    });
    return circuit;
}

std::span<const Literal> Circuit::operands(uint32_t node) const {
    const Node& gate = nodes_[node];
    const bool has_operands = gate.kind == Kind::kAnd || gate.kind == Kind::kChance;
    return has_operands ? std::span(operands_).subspan(gate.first, gate.count) : std::span<const Literal>();
}

std::span<const uint64_t> Circuit::recorded(uint32_t node) const {
    return std::span(recorded_).subspan(nodes_[node].first, nodes_[node].count);
}

}  // namespace acer
