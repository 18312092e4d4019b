#include "inference/exact/world_tree.h"

#include <algorithm>
#include <array>
#include <climits>

#include "base/word_table.h"
#include "inference/exact/exact.h"

namespace acer {

int DrawsBehind(const Circuit& circuit, std::span<const Literal> literals) {
    WordTable nodes;
    WordTable questions;
    WordTable draws;
    // All alternatives of an event are one question, which errs on the low side.
    auto name = [&](uint32_t node) {
        const std::optional<ChoiceId> choice = circuit.ChoiceOf(2 * node);
        return std::array<uint64_t, 1>{choice ? ~uint64_t{*choice} : node};
    };
    for (const Literal literal : literals) {
        host::PollInterrupts();
        nodes.Intern(std::array<uint64_t, 1>{NodeOf(literal)});
        questions.Intern(name(NodeOf(literal)));
    }
    for (size_t i = 0; i < nodes.size() && draws.size() < questions.size(); ++i) {
        host::PollInterrupts();
        const auto node = static_cast<uint32_t>(nodes[i][0]);
        if (circuit.kind(node) != Circuit::Kind::kAnd) {
            draws.Intern(name(node));
        }
        for (const Literal operand : circuit.operands(node)) {
            nodes.Intern(std::array<uint64_t, 1>{NodeOf(operand)});
        }
    }
    return static_cast<int>(std::min<size_t>({draws.size(), questions.size(), INT_MAX}));
}

bool WorldTree::Holds(Literal literal) {
    const uint32_t node = NodeOf(literal);
    const auto [value, is_open] = values_.try_emplace(node);
    if (is_open) {
        const Literal affirmed = 2 * node;
        const bool dependent = !circuit_.operands(node).empty() || (!path_.empty() && path_.back().dependent);
        const bool can_hold = !overflowed() && IsPossible(affirmed, dependent);
        const bool branches = can_hold && IsPossible(Not(affirmed), dependent);
        worlds_left_ -= branches ? 1 : 0;
        path_.push_back(
            {can_hold ? affirmed : Not(affirmed), branches ? Stage::kFirst : Stage::kForced, dependent, {}});
        value->second = can_hold;
    }
    return value->second != IsNegated(literal);
}

// Impossible worlds must be skipped, because a run in one might raise an error that no real world does.
bool WorldTree::IsPossible(Literal literal, bool dependent) {
    const std::optional<ChoiceId> choice = circuit_.ChoiceOf(2 * NodeOf(literal));
    if (!dependent && !choice) {
        return true;
    }
    Vector<Literal> together = {literal};
    for (const Decision& decision : path_) {
        if (dependent || circuit_.ChoiceOf(2 * NodeOf(decision.holds)) == choice) {
            together.push_back(decision.holds);
        }
    }
    const Literal all = circuit_.And(together);
    return all != kNever && (!dependent || MayHold(circuit_, all));
}

bool WorldTree::Record(std::span<const size_t> given) {
    if (overflowed()) {
        return false;
    }
    results_.clear();
    for (const size_t result : given) {
        results_.emplace_back(result, kAlways);
    }
    for (; !path_.empty(); path_.pop_back()) {
        Decision& decision = path_.back();
        if (decision.stage == Stage::kFirst) {
            decision = {Not(decision.holds), Stage::kSecond, decision.dependent, std::move(results_)};
            values_[NodeOf(decision.holds)] = !IsNegated(decision.holds);
            return true;
        }
        if (decision.stage == Stage::kSecond) {
            results_ = Join(decision.holds, results_, decision.first);
        }
        values_.erase(NodeOf(decision.holds));
    }
    return false;
}

WorldTree::Results WorldTree::Join(Literal condition, const Results& then, const Results& otherwise) {
    Results joined;
    auto a = then.begin();
    auto b = otherwise.begin();
    while (a != then.end() || b != otherwise.end()) {
        host::PollInterrupts();
        const size_t result =
            std::min(a != then.end() ? a->first : SIZE_MAX, b != otherwise.end() ? b->first : SIZE_MAX);
        const Literal if_so = a != then.end() && a->first == result ? (a++)->second : kNever;
        const Literal if_not = b != otherwise.end() && b->first == result ? (b++)->second : kNever;
        joined.emplace_back(result, circuit_.If(condition, if_so, if_not));
    }
    return joined;
}

}  // namespace acer
