// Estimates, from the server's statistics, of the rows that a pattern meets and of its matches; and the costs
// of the pattern node's own work. Everything here may raise a server error.
#pragma once

#include "query/analysis/pattern_facts.h"
#include "query/analysis/planned_clause.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace acer {

class Estimates {
public:
    // `candidate_quals` are those that the planner has counted in the source's rows.
    Estimates(PlannerInfo* root, RelOptInfo* source, const PatternFacts& facts, List* candidate_quals);

    // Of the source as it was written.
    double all_rows() const { return all_rows_; }
    double partitions() const { return partitions_; }
    // The share of the source's history that one window covers.
    double window_share() const { return window_share_; }
    // If there is a window: whether the source's tables mostly cover the same times.
    bool tables_overlap() const { return tables_overlap_; }
    // The rows that meet the conditions of one of these variables, which may be all bits for every row.
    double RowsOf(uint64_t variables) const;
    double RowsOf(const VariableFacts& variable) const {
        return RowsOf(uint64_t{1} << (&variable - facts_.variables.data()));
    }
    // How many of so many rows lie in the partition and the window of any one event, if they cover `share` of
    // it.
    double RowsNear(double rows, double share) const;
    // The places at which enough of the anchor's rows come together.
    double WindowsOf(const VariableFacts& anchor, double rows) const;
    double Matches() const;

    // To take rows from a plan.
    static Cost ReadingCost(double rows);
    // To test them by the variables' terms that the scan has not applied.
    Cost TestingCost(double rows, const PlannedScan& scan) const;
    // To deal them to their partitions and sort them.
    Cost SortingCost(double rows) const;
    static Cost MatchingCost(double rows);
    // To try rows on the terms between variables, whichever rows are read.
    Cost TryingCost(bool by_columns) const;
    // The first two again, for rows that come as columns.
    Cost PackingCost(double rows) const;
    static Cost PackedMatchingCost(double rows);

    double ShareMeeting(List* terms) const;

private:
    double MeasureHistory();
    double MatchesPerStart(const VariableFacts& rarest) const;

    PlannerInfo* root_;
    RelOptInfo* source_;
    const PatternFacts& facts_;
    List* sample_ = NIL;  // if the source has children: the largest of them
    double all_rows_;
    double partitions_ = 1;
    double window_share_ = 1;
    bool tables_overlap_ = false;
    double* variable_rows_;
};

}  // namespace acer
