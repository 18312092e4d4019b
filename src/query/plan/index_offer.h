// An IndexOffer is one acer index of one table, with what a pattern would ask of it and what that would cost.
// Everything here may raise a server error.
#pragma once

#include "query/plan/input_plan.h"

namespace acer {

class IndexOffer {
public:
    IndexOffer(const PatternSource& source, RelOptInfo* table, const IndexOptInfo* index, List* filter);

    const char* WhyUnusable() const;

    bool is_by_time() const { return is_by_time_ || has_window_; }

    // To read its directory and its buffer.
    Cost OpeningCost() const;

    // Whether a scan by columns would find all that the search reads, and could pack it. Any other is right,
    // but slow.
    bool ServesColumns() const;

    // These two are for the rest, in order of time and by columns. They set `rows` to how many it gives.
    Cost CostOfRows(double* rows) const;

    Cost CostOfColumns(double* rows) const;

private:
    // The work for all the variables' events, and the rows that come of it.
    struct Tally {
        Cost cost = 0;  // in units of cpu_tuple_cost
        double returned = 0;
        double rows = 0;
    };
    struct KnownShare {
        List* terms;
        double share;
    };

    List* TermsOfCandidates() const;
    void AddEvents(Tally& tally, List* terms, double read_share, double kept) const;
    double TiesPerRow() const;
    List* Local(List* expressions) const;
    bool Covers(const void* expressions, int count = INDEX_MAX_KEYS) const;
    double Share(List* terms, int count) const;
    double ShareAccompanied(const List* terms, bool has_keys) const;
    double FetchesFor(double rows, const List* values) const;
    Cost CostOfFetches(double fetches) const;

    const PatternSource& source_;
    const PatternFacts& facts_;
    RelOptInfo* table_;
    const IndexOptInfo* index_;
    List* filter_;
    List* columns_ = NIL;
    int time_column_ = 1;
    double buffer_pages_ = 0;
    bool is_by_time_ = false;
    bool has_window_ = false;
    mutable List* known_shares_ = NIL;
};

}  // namespace acer
