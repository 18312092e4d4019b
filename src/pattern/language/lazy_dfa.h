// LazyDfa turns an Nfa into a deterministic automaton over variables, building each state on first use. Under
// SKIP TILL, determinism is what reports a match once, however many paths of the NFA accept it.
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
        VariableSet may_take;  // these two are as in Nfa
        Vector<VariableId> must_take;
        bool expanded = false;  // `transitions` has been computed
        Vector<Transition> transitions;
    };

    // With `stop_at_not`, a path passes a kNot instruction only through PassNot().
    LazyDfa(const Nfa& nfa, bool stop_at_not);

    // The reference is good until the next call of a method that is not const.
    const State& operator[](StateId state) const { return states_[state]; }
    // In order of variable. The span is valid for as long as the automaton.
    std::span<const Transition> Transitions(StateId state);
    StateId Step(StateId state, VariableId variable);
    // The state that results if the paths that wait at the kNot instruction `pc` may also pass it.
    StateId PassNot(StateId state, int pc);

private:
    // A place in the NFA: an instruction, and for kRows how many rows it has taken.
    using Place = uint64_t;

    // The state for the epsilon closure of these places.
    StateId Closure(Vector<Place> places);

    const Nfa& nfa_;
    bool stop_at_not_;
    WordTable places_;  // by state
    Vector<State> states_;
    WordTable pass_keys_;  // these two cache PassNot()
    Vector<StateId> pass_results_;
    Vector<uint32_t> visits_;  // by instruction: the last Closure() that reached it
    uint32_t closures_ = 0;
};

}  // namespace acer
