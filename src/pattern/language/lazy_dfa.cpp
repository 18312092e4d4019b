#include "pattern/language/lazy_dfa.h"

#include <algorithm>
#include <array>
#include <utility>

namespace acer {
namespace {

using Op = Instruction::Op;

uint64_t PlaceAt(int pc, int64_t taken = 0) {
    ACER_ASSERT(taken >= 0 && taken <= UINT32_MAX);
    return static_cast<uint64_t>(pc) << 32 | taken;
}

int InstructionOf(uint64_t place) {
    return static_cast<int>(place >> 32);
}

int64_t TakenAt(uint64_t place) {
    return static_cast<uint32_t>(place);
}

}  // namespace

LazyDfa::LazyDfa(const Nfa& nfa, std::vector<bool> stops)
    : nfa_(nfa), stops_(std::move(stops)), visits_(nfa.code.size()) {
    Intern(Closure({PlaceAt(0)}));
}

Vector<LazyDfa::Place> LazyDfa::Closure(Vector<Place> places, const VariableSet* clear, VariableSet* met) {
    host::PollInterrupts();
    Vector<Place> resting;
    ++closures_;
    while (!places.empty()) {
        const Place place = places.back();
        places.pop_back();
        const int pc = InstructionOf(place);
        if (TakenAt(place) == 0 && std::exchange(visits_[pc], closures_) == closures_) {
            continue;
        }
        const Instruction& instruction = nfa_.code[pc];
        const bool stops = instruction.op == Op::kNot && !stops_.empty() && stops_[pc];
        if (stops && met != nullptr) {
            met->set(instruction.variable);
        }
        if (instruction.op == Op::kRows) {
            if (TakenAt(place) < instruction.max) {
                resting.push_back(place);
            }
            if (TakenAt(place) >= instruction.min) {
                places.push_back(PlaceAt(pc + 1));
            }
        } else if (instruction.op == Op::kAccept || (stops && clear == nullptr)) {
            resting.push_back(place);
        } else if (instruction.op == Op::kSplit) {
            places.insert(places.end(), {PlaceAt(instruction.target), PlaceAt(instruction.other)});
        } else if (!stops || (*clear)[instruction.variable]) {
            places.push_back(PlaceAt(instruction.op == Op::kJump ? instruction.target : pc + 1));
        }
    }
    std::ranges::sort(resting);
    resting.erase(std::unique(resting.begin(), resting.end()), resting.end());
    return resting;
}

StateId LazyDfa::Intern(const Vector<Place>& places) {
    if (places.empty()) {
        return kDead;
    }
    const size_t id = places_.Intern(places);
    if (id < states_.size()) {
        return static_cast<StateId>(id);
    }
    State state;
    VariableSet must = VariableSet().set();
    bool is_stopped = false;
    for (const Place place : places) {
        const int pc = InstructionOf(place);
        const Instruction& instruction = nfa_.code[pc];
        const bool satisfied = instruction.op == Op::kRows && TakenAt(place) >= instruction.min;
        state.accepts_unguarded |= instruction.op == Op::kAccept;
        is_stopped |= instruction.op == Op::kNot;
        state.may_take |= nfa_.may_take[pc];
        must &= nfa_.must_take[satisfied ? pc + 1 : pc];
    }
    for (const VariableId variable : Members(must)) {
        state.must_take.push_back(variable);
    }
    // The last instruction accepts.
    const VariableSet all = ~VariableSet();
    const Place last = is_stopped ? Closure(places, &all, &state.waits).back() : places.back();
    state.accepts = nfa_.code[InstructionOf(last)].op == Op::kAccept;
    states_.push_back(std::move(state));
    return static_cast<StateId>(id);
}

Vector<LazyDfa::Transition> LazyDfa::Expand(StateId state) {
    Vector<Transition> transitions;
    if (states_[state].waits.any()) {
        const StateId hindered = Pass(state, {});
        for (const Transition& free : Transitions(Pass(state, ~VariableSet()))) {
            transitions.push_back({free.variable, free.target, Step(hindered, free.variable) != free.target});
        }
        return transitions;
    }
    Vector<std::pair<VariableId, Place>> moves;
    for (const Place place : places_[state]) {
        const Instruction& instruction = nfa_.code[InstructionOf(place)];
        if (instruction.op == Op::kRows) {
            // Past its minimum, a loop with no maximum need not count.
            const bool counts = instruction.max != kUnbounded || TakenAt(place) < instruction.min;
            moves.emplace_back(instruction.variable, place + (counts ? 1 : 0));
        }
    }
    std::ranges::sort(moves);
    for (auto move = moves.begin(); move != moves.end();) {
        const VariableId variable = move->first;
        Vector<Place> places;
        for (; move != moves.end() && move->first == variable; ++move) {
            places.push_back(move->second);
        }
        transitions.push_back({variable, Intern(Closure(std::move(places))), false});
    }
    return transitions;
}

std::span<const LazyDfa::Transition> LazyDfa::Transitions(StateId state) {
    ACER_ASSERT(state >= kStart && state < std::ssize(states_));
    if (!states_[state].expanded) {
        Vector<Transition> transitions = Expand(state);
        states_[state].transitions = std::move(transitions);
        states_[state].expanded = true;
    }
    return states_[state].transitions;
}

LazyDfa::Transition LazyDfa::Find(StateId state, VariableId variable) {
    const std::span<const Transition> transitions = Transitions(state);
    const auto found = std::ranges::find(transitions, variable, &Transition::variable);
    return found != transitions.end() ? *found : Transition{variable, kDead, false};
}

StateId LazyDfa::Pass(StateId state, const VariableSet& clear) {
    if (states_[state].waits.none()) {
        return state;
    }
    std::array<uint64_t, 1 + kMaxVariables / 64> key = {static_cast<uint64_t>(state)};
    VariableSet rest = clear & states_[state].waits;
    for (size_t word = 1; rest.any(); ++word, rest >>= 64) {
        key[word] = (rest & VariableSet(UINT64_MAX)).to_ullong();
    }
    const size_t pass = pass_keys_.Intern(key);
    if (pass == pass_results_.size()) {
        pass_results_.push_back(Intern(Closure(PlacesOf(state), &clear)));
    }
    return pass_results_[pass];
}

// In a loop with no maximum, more rows taken are no worse.
bool LazyDfa::Covers(StateId larger, StateId smaller) const {
    return larger == smaller ||
           (larger != kDead && std::ranges::all_of(places_[smaller], [&](Place place) {
                const auto found = std::ranges::lower_bound(places_[larger], place);
                return found != places_[larger].end() && InstructionOf(*found) == InstructionOf(place) &&
                       (*found == place || nfa_.code[InstructionOf(place)].max == kUnbounded);
            }));
}

}  // namespace acer
