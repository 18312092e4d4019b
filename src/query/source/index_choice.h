// IndexChoice decides whether acer indexes can supply a clause's rows, and builds the CandidateQuery for
// them.
#pragma once

#include <string>
#include <vector>

#include "query/source/table_index.h"

namespace acer {

class IndexChoice {
public:
    // `fields` are the expressions over the source's columns that each row must supply.
    IndexChoice(const PlannedClause& planned, const Analysis& analysis, List* fields, PlanState* parent);
    void Close();

    bool chosen() const { return !tables_.empty(); }
    const std::string& why_not() const { return why_not_; }
    const std::vector<TableIndex>& tables() const { return tables_; }
    // Whether the rows come from more than one table, with an index or without.
    bool spans_tables() const { return chosen() && tables_.size() + planned_.unindexed_tables > 1; }
    // These two hold for every one of the indexes.
    IndexOrder order() const { return order_; }
    const MatchWindow* window() const { return order_ != IndexOrder::kOther ? tables_[0].window() : nullptr; }

    // Whether the choice depends on the tables' contents, including rows that the source's quals hide.
    // EXPLAIN could then leak something about those rows.
    bool rests_on_rows() const { return rests_on_rows_; }

private:
    const char* WhyAllRowsAreNeeded() const;
    const char* FindColumns(List* fields);
    void ChooseIndexes(PlanState* parent);

    const PlannedClause& planned_;
    const Analysis& analysis_;

    CandidateQuery query_;  // over the source's columns
    std::vector<TableIndex> tables_;
    IndexOrder order_ = IndexOrder::kOther;
    std::string why_not_;
    bool rests_on_rows_ = false;
};

}  // namespace acer
