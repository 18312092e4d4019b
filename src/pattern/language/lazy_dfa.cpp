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

LazyDfa::LazyDfa(const Nfa& nfa, bool stop_at_not)
    : nfa_(nfa), stop_at_not_(stop_at_not), visits_(nfa.code.size()) {
    Closure({PlaceAt(0)});
}

StateId LazyDfa::Closure(Vector<Place> places) {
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
        if (instruction.op == Op::kRows) {
            if (TakenAt(place) < instruction.max) {
                resting.push_back(place);
            }
            if (TakenAt(place) >= instruction.min) {
                places.push_back(PlaceAt(pc + 1));
            }
        } else if (instruction.op == Op::kAccept || (instruction.op == Op::kNot && stop_at_not_)) {
            resting.push_back(place);
        } else if (instruction.op == Op::kSplit) {
            places.insert(places.end(), {PlaceAt(instruction.target), PlaceAt(instruction.other)});
        } else {
            places.push_back(PlaceAt(instruction.op == Op::kJump ? instruction.target : pc + 1));
        }
    }
    std::ranges::sort(resting);
    resting.erase(std::unique(resting.begin(), resting.end()), resting.end());

    const size_t id = places_.Intern(resting);
    if (id == states_.size()) {
        State state;
        VariableSet must = VariableSet().set();
        for (const Place place : resting) {
            const int pc = InstructionOf(place);
            const Instruction& instruction = nfa_.code[pc];
            const bool satisfied = instruction.op == Op::kRows && TakenAt(place) >= instruction.min;
            state.accepts |= instruction.op == Op::kAccept;
            state.may_take |= nfa_.may_take[pc];
            must &= nfa_.must_take[satisfied ? pc + 1 : pc];
        }
        for (VariableId variable = 0; must.any(); must.reset(variable++)) {
            if (must[variable]) {
                state.must_take.push_back(variable);
            }
        }
        states_.push_back(std::move(state));
    }
    return static_cast<StateId>(id);
}

std::span<const LazyDfa::Transition> LazyDfa::Transitions(StateId state) {
    ACER_ASSERT(state >= kStart && state < std::ssize(states_));
    if (!states_[state].expanded) {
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
        Vector<Transition> transitions;
        for (auto move = moves.begin(); move != moves.end();) {
            const VariableId variable = move->first;
            Vector<Place> places;
            for (; move != moves.end() && move->first == variable; ++move) {
                places.push_back(move->second);
            }
            transitions.push_back({variable, Closure(std::move(places))});
        }
        states_[state].transitions = std::move(transitions);
        states_[state].expanded = true;
    }
    return states_[state].transitions;
}

StateId LazyDfa::Step(StateId state, VariableId variable) {
    for (const Transition& transition : Transitions(state)) {
        if (transition.variable == variable) {
            return transition.target;
        }
    }
    return kDead;
}

StateId LazyDfa::PassNot(StateId state, int pc) {
    ACER_ASSERT(stop_at_not_ && state != kDead && nfa_.code[pc].op == Op::kNot);
    const WordTable::Words places = places_[state];
    if (!std::ranges::binary_search(places, PlaceAt(pc))) {
        return state;
    }
    const size_t pass = pass_keys_.Intern(std::array{PlaceAt(pc, state)});
    if (pass == pass_results_.size()) {
        Vector<Place> widened(places.begin(), places.end());
        widened.push_back(PlaceAt(pc + 1));
        pass_results_.push_back(Closure(std::move(widened)));
    }
    return pass_results_[pass];
}

}  // namespace acer
