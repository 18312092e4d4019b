#include "query/source/source_indexes.h"

#include "expr/operators.h"
#include "query/analysis/shared_keys.h"

namespace acer {
namespace {

// Beneath a join the indexes meet rows that the source lacks, and have no other table's columns.
List* Usable(const PlannedClause& planned, List* expressions) {
    if (planned.fed_columns == NIL) {
        return expressions;
    }
    List* usable = NIL;
    for (Expr* expression : Each<Expr>(expressions)) {
        bool is_usable = CannotFail(expression);
        pg::Walk(expression, [&](Node* node) {
            return is_usable &= !IsA(node, Var) || list_nth(planned.indexed_tables[0].columns,
                                                            As<Var>(node)->varattno - 1) != nullptr;
        });
        usable = is_usable ? lappend(usable, expression) : usable;
    }
    return usable;
}

// Over the source's columns, and without those that are to be read.
CandidateQuery QueryFor(const PlannedClause& planned, const Analysis& analysis) {
    const Pattern& pattern = analysis.pattern();
    const bool descending = !analysis.order_by.empty() && analysis.order_by[0].descending;
    CandidateQuery query;
    query.needs_whole_partitions = analysis.WhyPartitionsStayWhole() != nullptr;
    const List* shared_keys = query.needs_whole_partitions ? NIL : FindSharedKeys(analysis);
    VariableSet selective;
    pg::Call([&] {
        List* keys = list_copy(shared_keys);
        for (const SortKey& key : analysis.partition_by) {
            keys = lappend(keys, key.value);
        }
        query.partition_by = Usable(planned, keys);
        for (VariableId variable = 0; variable < pattern.variable_count(); ++variable) {
            List* terms = Usable(planned, analysis.SingleRowTerms(variable));
            query.variables.push_back(terms);
            selective[variable] = terms != NIL;
        }
    });
    if (pattern.output != Output::kWithUnmatched) {
        query.required = RequirementOf(pattern, analysis.plan.shape, selective, descending);
    }
    query.sorts_ties = analysis.order_by.size() > 1;
    query.ctid_may_be_root = planned.feeds_roots;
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

SourceIndexes::SourceIndexes(const PlannedClause& planned, const Analysis& analysis, List* fields,
                             bool are_wanted, PlanState* parent) {
    if (!are_wanted || planned.indexed_tables.empty()) {
        return;
    }
    const CandidateQuery query = QueryFor(planned, analysis);
    for (const PlannedTable& table : planned.indexed_tables) {
        // A scan can still answer, if the table has not changed since.
        if (tables_.emplace_back(table, analysis, fields, query, parent).SnapshotIsTooOld()) {
            why_not_ = "the snapshot is older than old_snapshot_threshold";
            Close();
            return;
        }
    }
    spans_tables_ =
        tables_.size() + std::ranges::count(planned.scans, PlannedScan::Role::kTable, &PlannedScan::role) > 1;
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
