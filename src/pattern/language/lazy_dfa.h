// LazyDfa turns an Nfa into a deterministic automaton over variables, building each state on first use. Under
// SKIP TILL, determinism is what reports a match once, however many paths of the NFA accept it.
//
// A path may be made to wait at a NOT. Pass() then lets it go on or ends it, once the gap is known.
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

    // `target` and `accepts` suppose that the gap is clear.
    struct Transition {
        VariableId variable;
        StateId target;
        bool is_guarded;  // a forbidden row in the gap can change the target
    };
    struct State {
        bool accepts = false;
        bool accepts_unguarded = false;
        VariableSet waits;     // the NOTs that lie between it and the next row, or the end
        VariableSet may_take;  // these two are as in Nfa
        Vector<VariableId> must_take;
        bool expanded = false;  // `transitions` has been computed
        Vector<Transition> transitions;
    };

    // `stops` has a flag for each instruction, or is empty. Paths pass freely any kNot that it does not mark.
    explicit LazyDfa(const Nfa& nfa, std::vector<bool> stops = {});
    static std::vector<bool> AtEveryNot(const Nfa& nfa) { return std::vector<bool>(nfa.code.size(), true); }

    // The reference is good until the next call of a method that is not const.
    const State& operator[](StateId state) const { return states_[state]; }
    // In order of variable. The span is valid for as long as the automaton.
    std::span<const Transition> Transitions(StateId state);
    // Its target is kDead if there is none.
    Transition Find(StateId state, VariableId variable);
    StateId Step(StateId state, VariableId variable) {
        return state == kDead ? kDead : Find(state, variable).target;
    }
    // The state, which waits at no NOT, that results if the gap is clear of just these variables.
    StateId Pass(StateId state, const VariableSet& clear);
    // Whether it is plain that each word which leads from `smaller` to a match does so from `larger` too.
    bool Covers(StateId larger, StateId smaller) const;

private:
    // A place in the NFA: an instruction, and for kRows how many rows it has taken.
    using Place = uint64_t;

    // The places at which the paths from these come to rest. With `clear`, none rests at a NOT: it passes if
    // the variable is in that set, and otherwise ends. `met` gets the variables of those NOTs.
    Vector<Place> Closure(Vector<Place> places, const VariableSet* clear = nullptr,
                          VariableSet* met = nullptr);
    StateId Intern(const Vector<Place>& places);
    Vector<Place> PlacesOf(StateId state) const { return {places_[state].begin(), places_[state].end()}; }
    Vector<Transition> Expand(StateId state);

    const Nfa& nfa_;
    std::vector<bool> stops_;
    WordTable places_;  // by state
    Vector<State> states_;
    WordTable pass_keys_;  // these two cache Pass()
    Vector<StateId> pass_results_;
    Vector<uint32_t> visits_;  // by instruction: the last Closure() that reached it
    uint32_t closures_ = 0;
};

}  // namespace acer
