// CandidateScan is the plan node that reads a table through its acer indexes beneath a join, in a pattern's
// source. Both phases of filtering apply, since the join can only take rows away. The node itself knows
// nothing of the pattern: the pattern's node supplies its rows, through an IndexFeed.
#pragma once

#include "query/source/column_scans.h"
#include "query/source/index_scans.h"

extern "C" {
#include "nodes/extensible.h"
}

namespace acer {

extern const CustomScanMethods kCandidateScanMethods;

// For one execution of the clause. It is used under the MemoryScope and the CurrentMemoryContext that it was
// made in.
class IndexFeed {
public:
    // `plan` has the node somewhere. Throws server errors.
    IndexFeed(const SourceIndexes& indexes, Input input, PlanState* plan);
    IndexFeed(const IndexFeed&) = delete;
    IndexFeed& operator=(const IndexFeed&) = delete;
    void Close();

    // Null at the end. Its columns after the header are the node's.
    TupleTableSlot* Next(bool from_start);
    // Complete after Close().
    const CandidateStatistics& statistics() const { return statistics_; }

private:
    const SourceIndexes& indexes_;
    Input input_;
    MemoryContext memory_ = CurrentMemoryContext;
    std::optional<IndexScans> scans_;
    std::optional<ColumnScans> columns_;
    CandidateStatistics statistics_;
};

}  // namespace acer
