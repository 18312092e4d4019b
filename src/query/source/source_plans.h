// SourcePlans holds what supplies a clause's rows for the whole query: its plans and its acer indexes. Each
// execution reads them through an OrderedRows.
#pragma once

#include <deque>

#include "query/source/plan_reader.h"
#include "query/source/source_indexes.h"

namespace acer {

class SourcePlans {
public:
    // `stored` are the row store's expressions, and `children` the node's, started. Throws server errors.
    SourcePlans(const PlannedClause& planned, const Analysis& analysis, List* stored, const List* children,
                PlanState* parent);
    void Close() { indexes_.Close(); }

    // As planned, unless that has become unusable.
    Input input() const { return input_; }
    const RowLayout& layout() const { return layout_; }
    const SourceIndexes& indexes() const { return indexes_; }
    // Whether they are beneath a join, in the only reader's plan.
    bool indexes_feed_join() const { return indexes_.are_used() && planned_.fed_columns != NIL; }
    const PlannedAnchor& anchor() const { return planned_.anchor; }
    const RootPositions& roots() const { return roots_; }

    // The plans of that input that give rows of the clause; and those that give only keys and times, or null.
    std::deque<PlanReader>& readers() { return readers_; }
    const SubPlanState* anchors() const { return anchors_; }
    const SubPlanState* backward() const { return backward_; }

    // By those readers, over all executions.
    int64_t CountRowsRead() const;

private:
    const PlannedClause& planned_;
    Input input_;
    RowLayout layout_;
    SourceIndexes indexes_;
    RootPositions roots_;
    std::deque<PlanReader> readers_;
    const SubPlanState* anchors_ = nullptr;
    const SubPlanState* backward_ = nullptr;
};

}  // namespace acer
