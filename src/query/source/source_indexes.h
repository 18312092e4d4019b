// SourceIndexes opens the acer indexes that the planner chose for a clause, and builds the CandidateQuery for
// them.
#pragma once

#include <deque>

#include "query/source/table_index.h"

namespace acer {

class SourceIndexes {
public:
    // Opens none unless `are_wanted`.
    SourceIndexes(const PlannedClause& planned, const Analysis& analysis, List* fields, bool are_wanted,
                  PlanState* parent);
    void Close();

    bool are_used() const { return !tables_.empty(); }
    // Why the planned ones are not.
    const char* why_not() const { return why_not_; }
    const std::deque<TableIndex>& tables() const { return tables_; }
    // Whether the rows come from more than one table, with an index or without.
    bool spans_tables() const { return spans_tables_; }
    // These two hold for every one of the indexes.
    IndexOrder order() const { return order_; }
    const MatchWindow* window() const { return order_ != IndexOrder::kOther ? tables_[0].window() : nullptr; }

private:
    std::deque<TableIndex> tables_;
    bool spans_tables_ = false;
    IndexOrder order_ = IndexOrder::kOther;
    const char* why_not_ = nullptr;
};

}  // namespace acer
