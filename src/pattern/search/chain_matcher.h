// ChainMatcher is EventEnumerator's shortcut for SKIP TILL NEXT MATCH where the pattern leaves no choice of
// the next variable, as in A B C, A (B C?)? and A NOT B. The matches from one row are then prefixes of a
// single chain of rows, which needs no search. Where a step has many rows to try, that start is left to the
// general search, which hashes.
#pragma once

#include <array>
#include <optional>

#include "pattern/search/event_enumerator.h"

namespace acer {

class ChainMatcher final : public EventEnumerator {
public:
    static constexpr int kMostSteps = 16;

    struct Chain {
        // None if the pattern, or one of its terms, needs the general search.
        static std::optional<Chain> Of(const MatchPlan& plan);

        int length = 0;
        std::array<VariableId, kMostSteps> variables{};
        uint32_t ends = 0;        // bit n: the first n + 1 rows are a match
        int shortest = 0;         // of those
        VariableId negated = -1;  // of a NOT at the end
    };

    ChainMatcher(const MatchContext& context, const Chain& chain);

private:
    bool FindAt(Row start) override;
    bool FindAnother() override;
    bool HasCandidatesFor(Row start);
    bool FollowChain(Row start);
    Row FindRow(VariableId variable, Row from);
    Row FindRowMeetingTerms(VariableId variable, Row row, int length);
    bool MeetsTerms(VariableId variable, Row row);
    void Load(int length);

    const Chain chain_;
    bool has_terms_ = false;
    Row window_end_ = kNoRow;
    std::array<Row, kMostSteps> rows_{};
    int tries_left_ = 0;       // negative once the start is left to the general search
    int starts_to_leave_ = 0;  // to the general search
    uint32_t unreported_ = 0;  // as Chain::ends
};

}  // namespace acer
