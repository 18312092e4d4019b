// ChainMatcher is EventEnumerator's shortcut for a Chain under SKIP TILL NEXT MATCH, with no NOT but at its
// end. The matches from one row are then prefixes of a single chain of rows, which needs no search. Where a
// step has many rows to try, that start is left to the general search, which hashes.
#pragma once

#include "pattern/search/chain.h"
#include "pattern/search/event_enumerator.h"

namespace acer {

class ChainMatcher final : public EventEnumerator {
public:
    ChainMatcher(const MatchContext& context, const Chain& chain);

private:
    bool FindAt(Row start) override;
    bool FindAnother() override;
    bool FindLongestBySearch(Row start);
    bool HasCandidatesFor(Row start);
    bool FollowChain(Row start);
    Row FindRow(VariableId variable, Row from);
    Row FindRowMeetingTerms(VariableId variable, Row row, int length);
    bool MeetsTerms(VariableId variable, Row row);
    void Load(int length);

    const Chain chain_;
    bool has_terms_ = false;
    Row window_end_ = kNoRow;
    std::array<Row, Chain::kMostSteps> rows_{};
    int tries_left_ = 0;       // negative once the start is left to the general search
    int starts_to_leave_ = 0;  // to the general search
    uint32_t unreported_ = 0;  // as Chain::ends
};

}  // namespace acer
