#include "query/source/index_choice.h"

#include "index/storage/options.h"
#include "pg/trees/nodes.h"
#include "query/analysis/settings.h"
#include "query/analysis/shared_keys.h"
#include "query/source/overlap.h"

extern "C" {
#include "access/sysattr.h"
#include "optimizer/optimizer.h"
}

namespace acer {

IndexChoice::IndexChoice(const PlannedClause& planned, const Analysis& analysis, List* fields,
                         PlanState* parent)
    : planned_(planned), analysis_(analysis) {
    const Pattern& pattern = analysis.pattern();
    const bool descending = !analysis.order_by.empty() && analysis.order_by[0].descending;
    query_.required = RequirementOf(pattern, analysis.plan.shape, analysis.single_row_variables, descending);

    const char* obstacle = planned.no_index != nullptr ? planned.no_index
                           : !IndexesAreEnabled()      ? "acer.enable_index is off"
                                                       : WhyAllRowsAreNeeded();
    obstacle = obstacle != nullptr ? obstacle : pg::Call([&] { return FindColumns(fields); });
    if (obstacle != nullptr) {
        why_not_ = obstacle;
        return;
    }
    query_.partition_by = FindSharedKeys(analysis);
    pg::Call([&] {
        for (const SortKey& key : analysis.partition_by) {
            query_.partition_by = lappend(query_.partition_by, key.value);
        }
        for (VariableId variable = 0; variable < pattern.variable_count(); ++variable) {
            query_.variables.push_back(analysis.SingleRowTerms(variable));
        }
    });
    query_.sorts_ties = analysis.order_by.size() > 1;
    query_.filter = planned.filter;
    query_.memory = query_settings.memory_limit();
    query_.open_scans = list_length(planned.indexed_tables);
    query_.every_row = !analysis.candidate_variables;
    query_.wanted = analysis.candidate_variables ? analysis.candidate_variables->to_ullong()
                                                 : analysis.single_row_variables;
    query_.look_earlier = descending ? analysis.looks_after_match : analysis.looks_before_match;
    query_.look_later = descending ? analysis.looks_before_match : analysis.looks_after_match;
    ChooseIndexes(parent);
}

void IndexChoice::Close() {
    for (TableIndex& table : tables_) {
        table.Close();
    }
    tables_.clear();
}

// Why the pattern needs every row of the source, or null. A pattern that needs rows which no variable selects
// can still use an index, by reading every row of the windows that may hold a match.
const char* IndexChoice::WhyAllRowsAreNeeded() const {
    if (analysis_.reads_neighbours) {
        return "PREV and NEXT can reach any row";
    }
    if (analysis_.pattern().variable_count() > kMaskBits) {
        return "the pattern has more than 64 variables";
    }
    if (analysis_.candidate_variables) {
        return nullptr;
    }
    if (analysis_.plan.shape.anchored || analysis_.pattern().output == Output::kWithUnmatched) {
        return "anchors and WITH UNMATCHED ROWS need every row";
    }
    if (analysis_.windows.empty() || analysis_.order_by.empty()) {
        return "the pattern needs adjacent rows, and has no window on its ORDER BY key";
    }
    if (query_.required.kind == Requirement::Kind::kAll && query_.required.parts.empty()) {
        return "the pattern needs adjacent rows, and no required variable has a condition on its own row";
    }
    return nullptr;
}

const char* IndexChoice::FindColumns(List* fields) {
    List* terms = planned_.filter;
    for (VariableId variable = 0; variable < analysis_.pattern().variable_count(); ++variable) {
        terms = list_concat_copy(terms, analysis_.SingleRowTerms(variable));
    }
    for (const List* expressions : {fields, terms}) {
        for (const Var* column : Each<Var>(pull_var_clause(As(expressions), 0))) {
            const Expr* source = list_nth_node(TargetEntry, planned_.columns, column->varattno - 1)->expr;
            const AttrNumber number = IsA(source, Var) ? As<Var>(source)->varattno : AttrNumber{0};
            if (number <= 0 && number != SelfItemPointerAttributeNumber &&
                number != TableOidAttributeNumber) {
                return "the query reads a system column or a whole row";
            }
            if (expressions == fields && std::ranges::count(query_.columns, column->varattno) == 0) {
                query_.columns.push_back(column->varattno);
            }
        }
    }
    return nullptr;
}

// Only the children without an index have plans of their own. So if one table's indexes cannot serve, the
// whole source is scanned.
void IndexChoice::ChooseIndexes(PlanState* parent) {
    ACER_ASSERT(planned_.indexed_tables != NIL);
    for (int number = 0; number < list_length(planned_.indexed_tables); ++number) {
        const TableIndex& table = tables_.emplace_back(planned_.Table(number), analysis_, query_, parent);
        if (!table.chosen()) {
            why_not_ = table.why_not();
            Close();
            return;
        }
    }
    const bool needs_second_phase = query_.every_row && tables_.size() > 1;
    // LosesToScan() weighs only a source without conditions, which hides no row.
    rests_on_rows_ = needs_second_phase || std::ranges::any_of(tables_, &TableIndex::had_rivals);
    if (!spans_tables() && tables_[0].LosesToScan()) {
        why_not_ = "a scan costs less: a variable can take any row, and no required one is rare";
        Close();
        return;
    }
    if (!spans_tables()) {
        order_ = tables_[0].order();
    } else if (std::ranges::count(tables_, IndexOrder::kByTime, &TableIndex::order) == std::ssize(tables_)) {
        order_ = IndexOrder::kByTime;
    }
    // Without the second phase this would fetch every row, which a scan does better.
    if (needs_second_phase && MostlyOverlap(tables_)) {
        why_not_ = "the pattern needs adjacent rows, and the partitions overlap in time";
        order_ = IndexOrder::kOther;
        Close();
    }
}

}  // namespace acer
