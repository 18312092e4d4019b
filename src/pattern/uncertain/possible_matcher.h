// PossibleMatcher is the base of the matchers over uncertain rows. It finds each match that some possible
// world has, with the condition under which that match is reported. Tested against the ordinary matchers,
// world by world, in test/worlds.
#pragma once

#include <functional>

#include "inference/circuit/grounding.h"
#include "pattern/search/row_finder.h"

namespace acer {

// The name of the feature that keeps a PossibleMatcher from serving the pattern, or null.
const char* WhyNotPossibleMatches(const Pattern& pattern, bool numbered, bool reads_neighbours);

class PossibleMatcher : public Matcher {
public:
    using RowCondition = std::function<Literal(Row)>;

    void StartPartition() override;
    // The condition under which the match that was found last is reported.
    Literal condition() const { return condition_; }
    // Whether this partition had too many matches, of which the rest are missing.
    bool gave_up() const { return part_.given_up(); }

protected:
    struct Outcome {
        NodeId match;
        Literal condition;
        int64_t neighbours = 0;  // for the subclass
    };

    PossibleMatcher(const MatchContext& context, Grounding& grounding, RowCondition condition_of);

    // Lists the matches that are reported if the search comes to this row.
    virtual void Search(Row start, Vector<Outcome>& outcomes) = 0;
    // Puts the outcome's rows in the context's Match.
    virtual void MakeCurrent(const Outcome& outcome) { partials_.MakeCurrent(outcome.match); }

    Circuit& circuit_;
    RowCondition condition_of_;
    PartialMatches partials_;
    Grounding& grounding_;
    GroundingPart part_;

private:
    // Under this condition AFTER MATCH SKIP jumps over the rows before `resume`.
    struct Jump {
        Row resume;
        Literal condition;
    };

    bool FindAt(Row start) final;
    bool FindAnother() final;
    Row NextStart() const final { return context_.match.start + 1; }
    Literal SearchReaches(Row start);

    Vector<Outcome> outcomes_;
    size_t next_outcome_ = 0;
    Vector<Jump> jumps_;
    Literal reached_ = kAlways;
    Literal condition_ = kNever;
};

}  // namespace acer
