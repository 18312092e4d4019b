#include "query/source/source_indexes.h"

#include "pg/trees/nodes.h"
#include "query/analysis/shared_keys.h"

namespace acer {
namespace {

// Over the source's columns, and without those that are to be read.
CandidateQuery QueryFor(const PlannedClause& planned, const Analysis& analysis) {
    const Pattern& pattern = analysis.pattern();
    const bool descending = !analysis.order_by.empty() && analysis.order_by[0].descending;
    CandidateQuery query;
    query.required = RequirementOf(pattern, analysis.plan.shape, analysis.single_row_variables, descending);
    query.partition_by = FindSharedKeys(analysis);
    pg::Call([&] {
        for (const SortKey& key : analysis.partition_by) {
            query.partition_by = lappend(query.partition_by, key.value);
        }
        for (VariableId variable = 0; variable < pattern.variable_count(); ++variable) {
            query.variables.push_back(analysis.SingleRowTerms(variable));
        }
    });
    query.sorts_ties = analysis.order_by.size() > 1;
    query.filter = planned.filter;
    query.memory = query_settings.memory_limit();
    query.open_scans = planned.indexed_tables.size();
    query.every_row = !analysis.candidate_variables;
    query.wanted = analysis.candidate_variables ? analysis.candidate_variables->to_ullong()
                                                : analysis.single_row_variables;
    query.look_earlier = descending ? analysis.looks_after_match : analysis.looks_before_match;
    query.look_later = descending ? analysis.looks_before_match : analysis.looks_after_match;
    return query;
}

}  // namespace

SourceIndexes::SourceIndexes(const PlannedClause& planned, const Analysis& analysis, const RowLayout& layout,
                             bool are_wanted, PlanState* parent) {
    if (!are_wanted || planned.indexed_tables.empty()) {
        return;
    }
    const CandidateQuery query = QueryFor(planned, analysis);
    for (const PlannedTable& table : planned.indexed_tables) {
        // A scan can still answer, if the table has not changed since.
        if (tables_.emplace_back(table, analysis, layout, query, parent).SnapshotIsTooOld()) {
            why_not_ = "the snapshot is older than old_snapshot_threshold";
            Close();
            return;
        }
    }
    spans_tables_ = tables_.size() + planned.scans.size() > 2;
    if (!spans_tables_) {
        order_ = tables_[0].order();
    } else if (std::ranges::count(tables_, IndexOrder::kByTime, &TableIndex::order) == std::ssize(tables_)) {
        order_ = IndexOrder::kByTime;
    }
}

void SourceIndexes::Close() {
    for (TableIndex& table : tables_) {
        table.Close();
    }
    tables_.clear();
}

}  // namespace acer
