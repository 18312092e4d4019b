// ChainBatch is the BatchMatcher for a Chain. Under SKIP TILL NEXT MATCH each start has one path, which each
// step extends by the first row that passes. Under SKIP TILL ANY MATCH each step makes a path for every such
// row.
#pragma once

#include <memory>

#include "pattern/batch/batch_matcher.h"
#include "pattern/search/chain.h"

namespace acer {

class ChainBatch final : public BatchMatcher {
public:
    // Null unless it serves the pattern. The terms of a NOT must read no row that comes after it.
    static std::unique_ptr<BatchMatcher> Create(const MatchPlan& plan);
    ChainBatch(const MatchPlan& plan, const Chain& chain);

    bool takes_runs() const override { return false; }
    Outcome Match(const Context& context) override;

private:
    // A search for a variable's rows, after so many steps.
    struct Search {
        int steps = 0;
        VariableId variable = Chain::kNone;
        std::optional<size_t> trial = {};
    };
    struct Step {
        Search own;
        Search barrier;    // for a NOT before it
        Search forbidden;  // for a NOT after it, if a match ends here
    };

    Search MakeSearch(const MatchPlan& plan, int steps, VariableId variable);
    void LinkCandidates();
    bool Start();
    void DropHopelessStarts();
    bool TakeFirstRows(int step);
    bool TakeAllRows(int step);
    bool NoteEnds(int step);
    void ListMatches();

    bool FindFirst(const Search& search, RawVector<BatchRow>& found);
    void KeepTriesInWindow();
    bool TestTries(const Search& search);
    bool ExtendByTries(const Search& search);

    const Chain chain_;
    const bool takes_any_;
    const bool seeks_longest_;
    int64_t tries_per_start_;
    std::vector<Step> steps_;
    std::vector<VariableId> sought_;  // the variables of any search but the first

    // For one batch:
    const Context* context_ = nullptr;
    Outcome failure_ = Outcome::kLeftToMatcher;
    int64_t tries_left_ = 0;
    std::vector<RawVector<BatchRow>> next_;  // by variable and row: its first candidate after that row
    RawVector<uint32_t> live_;               // the paths that have every step so far
    RawVector<uint32_t> ends_;               // by path, as Chain::ends
    RawVector<BatchRow> limits_;             // by path: the last row that a NOT lets the next step take
    RawVector<BatchRow> found_;              // by path

    // Rows to be tried, each as the next of a path.
    RawVector<uint32_t> try_paths_;
    RawVector<BatchRow> try_rows_;
    RawVector<uint8_t> passes_;
    RawVector<uint32_t> parents_;  // of the paths that are being made
};

}  // namespace acer
