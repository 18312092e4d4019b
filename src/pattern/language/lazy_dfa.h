// The deterministic automaton of a program, built as far as it is used. Under SKIP TILL a pattern is a
// set of words, and determinism is what reports a match once however many ways the pattern spells it.
#pragma once

#include <cstdint>
#include <span>

#include "base/vector.h"
#include "base/word_table.h"
#include "pattern/language/nfa.h"

namespace acer {

using StateId = int32_t;

class LazyDfa {
public:
    static constexpr StateId kStart = 0;
    static constexpr StateId kDead = -1;

    struct Transition {
        VariableId variable;
        StateId target;
    };
    struct State {
        bool accepts = false;
        VariableSet may_take;
        Vector<VariableId> must_take;
        bool expanded = false;
        Vector<Transition> transitions;
    };

    // With `stop_at_not`, a path passes a kNot instruction only through PassNot().
    LazyDfa(const Nfa& nfa, bool stop_at_not);

    // The reference is good until the next call of a method that is not const.
    const State& operator[](StateId state) const { return states_[state]; }
    // In order of variable. Good for as long as the automaton.
    std::span<const Transition> Transitions(StateId state);
    StateId Step(StateId state, VariableId variable);
    // The state with the paths that wait at instruction `pc` also let through.
    StateId PassNot(StateId state, int pc);

private:
    // A place in the program: an instruction, and for kRows how many it has taken.
    using Place = uint64_t;

    StateId Close(Vector<Place> places);

    const Nfa& nfa_;
    bool stop_at_not_;
    WordTable places_;  // by state
    Vector<State> states_;
    WordTable passes_;
    Vector<StateId> passed_;
    Vector<uint32_t> visits_;  // by instruction: the last Close() that reached it
    uint32_t closings_ = 0;
};

}  // namespace acer
