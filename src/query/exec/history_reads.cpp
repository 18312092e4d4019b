#include "query/exec/history_reads.h"

#include "expr/distance.h"
#include "expr/time_units.h"
#include "pg/trees/nodes.h"
#include "query/analysis/time_limits.h"
#include "query/exec/aggregate.h"

namespace acer {
namespace {

using Favours = HistoryRead::Favours;
using InputKind = Expression::Input::Kind;

// The functions from here to AddReads() may raise a server error.

bool IsCallOf(const void* expression, const Aggregate& aggregate) {
    return MarkerOf(expression) == Marker::kOver && ReadOver(expression).aggregate == aggregate.call();
}

// The count from which the term cannot tell larger ones apart: 4 for count(*) >= 3. Else INT64_MAX.
int64_t CountsToTellApart(const Expr* term, const Aggregate& count) {
    int64_t counts = INT64_MAX;
    pg::Walk(term, [&](Node* node) {
        const int side = pg::ComparedWithConstant(node);
        if (side >= 0 && IsCallOf(list_nth(As<OpExpr>(node)->args, side), count)) {
            const Const* bound = list_nth_node(Const, As<OpExpr>(node)->args, 1 - side);
            counts = std::max<int64_t>(0, DatumGetInt32(bound->constvalue)) + 1;
        }
        return true;
    });
    return counts;
}

// Whether the condition is a threshold that the aggregate reaches as it gets more rows, or an AND or OR with
// one.
bool IsThresholdOf(const Expr* condition, const Aggregate& aggregate) {
    check_stack_depth();
    if (is_andclause(condition) || is_orclause(condition)) {
        bool is_threshold = false;
        for (const Expr* part : Each<Expr>(As<BoolExpr>(condition)->args)) {
            is_threshold |= IsThresholdOf(part, aggregate);
        }
        return is_threshold;
    }
    const List* inequalities = aggregate.trend() != 0 ? InequalitiesOf(condition) : NIL;
    const auto* inequality =
        list_length(inequalities) == 1 ? As<Inequality>(linitial(inequalities)) : nullptr;
    if (inequality == nullptr) {
        return false;
    }
    // The order of strings depends on a collation, which the comparison may have for itself.
    const Expr* side = Uncast(aggregate.trend() > 0 ? inequality->big : inequality->small);
    return IsCallOf(side, aggregate) && IsClockType(pg::BaseTypeOf(side));
}

// Whether the term only asks that the reader's row lie far enough past that row.
bool FavoursEarlier(const Analysis& analysis, const ReadingTerm& reading, const RowReference& row) {
    const Term& term = reading.term;
    if (analysis.order_by.empty() || reading.readers.count() != 1 ||
        std::ranges::count(term.references.rows, row) != 1) {
        return false;
    }
    const SortKey& time = analysis.order_by[0];
    if (!HasTimeUnit(pg::BaseTypeOf(time.value))) {
        return false;
    }
    const VariableId reader = *Members(reading.readers).begin();
    for (const TimeLimit* written :
         Each<TimeLimit>(TimeLimitsOf(term.expression, term.evaluation, reader, time.value))) {
        const TimeLimit limit = written->Folded();
        // Months differ in length, but a later date plus any interval is no earlier.
        const bool keeps_order =
            limit.is_exact || (written->is_exact && pg::BaseTypeOf(time.value) == DATEOID);
        if (keeps_order && limit.is_upper == time.descending && limit.IsFromMatchedRow(time.value) &&
            RowReferenceOf(ReadPick(limit.base), term.evaluation) == row) {
            return true;
        }
    }
    return false;
}

// The row store's columns that the expression reads at that row; none if it reads more than values.
std::optional<std::vector<int>> ColumnsRead(const Expression& compiled, const RowReference& row, SetId set) {
    std::vector<int> columns;
    for (const Expression::Input& input : compiled.inputs()) {
        if (input.kind == InputKind::kAggregate || input.kind == InputKind::kMatchNumber ||
            compiled.AddressOf(input) !=
                Expression::RowAddress{row.anchor, set, row.final, row.skip, row.shift}) {
            continue;
        }
        if (input.kind == InputKind::kColumn) {
            columns.push_back(input.column);
        } else if (input.kind != InputKind::kExists) {
            return std::nullopt;
        }
    }
    return row.shift == 0 ? std::optional(columns) : std::nullopt;
}

}  // namespace

void AddReads(const Analysis& analysis, ExpressionCompiler& compiler, const ReadingTerm& reading,
              Conditions& conditions) {
    using Anchor = RowReference::Anchor;
    using Kind = HistoryRead::Kind;
    const auto& [term, compiled, readers, at_end] = reading;
    const auto add = [&](Kind kind, SetId set = kAllRows, int64_t count = 0) -> HistoryRead& {
        return conditions.reads.emplace_back(HistoryRead{kind, set, count, reading.readers, reading.at_end});
    };
    // A row that is tested for a NOT is no part of the match, and what helps its term harms the match.
    const bool is_on_trial = !at_end && (readers & ~analysis.plan.shape.all).none();
    const bool can_favour = is_on_trial && analysis.pattern().strategy == Strategy::kAnyMatch;
    for (const RowReference& row : term.references.rows) {
        if (row.anchor == Anchor::kCurrent) {
            continue;
        }
        // The row being tested is its variable's last, but is not yet part of the history.
        const bool includes_tested_row = is_on_trial && (readers & ~row.variables).none();
        const SetId set = compiler.SetOf(row.variables);
        HistoryRead& read = row.anchor == Anchor::kFirst
                                ? add(Kind::kNth, set, row.skip)
                                : add(Kind::kLatest, set, row.skip + (includes_tested_row ? 0 : 1));
        read.columns = ColumnsRead(compiled, row, set);
        if (!is_on_trial || analysis.pattern().strategy == Strategy::kContiguous ||
            !pg::Call([&] { return FavoursEarlier(analysis, reading, row); })) {
            continue;
        }
        read.favours = can_favour ? Favours::kEarlierRow : Favours::kNothing;
        // Each row that the reader has taken must be known to have met the term.
        if (!term.evaluation.deferred && !term.tentative && row.skip == 0 &&
            (row.variables & readers).none()) {
            read.after_least_gap = compiler.SetOf(readers);
        }
    }
    for (const RowReference& row : term.references.labels) {
        if (row.anchor == Anchor::kCurrent && row.shift <= 0 && is_on_trial) {
            add(Kind::kLatest, kAllRows, -row.shift);
        } else if (row.shift != 0 || row.anchor == Anchor::kCurrent) {
            add(Kind::kEverything);
        }
    }
    for (const Expression::Input& input : compiled.inputs()) {
        if (input.kind != InputKind::kAggregate) {
            continue;
        }
        const Aggregate& aggregate = *input.aggregate;
        const Expr* condition = term.expression;
        HistoryRead& read = aggregate.counts_rows()
                                ? add(Kind::kCount, aggregate.set(),
                                      pg::Call([&] { return CountsToTellApart(condition, aggregate); }))
                                : add(Kind::kAggregate, aggregate.set(), aggregate.number());
        if (can_favour && pg::Call([&] { return IsThresholdOf(condition, aggregate); })) {
            read.favours = Favours::kMoreRows;
        }
    }
    if (term.references.match_number) {
        add(Kind::kMatchNumber);
    }
    if (term.references.is_volatile || term.references.row_number) {
        add(Kind::kEverything);
    }
}

bool IgnoresRow(const Term& term, const Expression& compiled, const Conditions& conditions) {
    const VariableId variable = term.evaluation.variable;
    const References& references = term.references;
    const auto reads_row = [&](const RowReference& row) {
        const bool is_before_row = row.anchor == RowReference::Anchor::kLast && row.skip > 0;
        return row.anchor == RowReference::Anchor::kCurrent || (row.variables[variable] && !is_before_row);
    };
    const auto takes_in_row = [&](const Expression::Input& input) {
        return input.kind == InputKind::kAggregate && !input.aggregate->counts_rows() &&
               conditions.Has(input.aggregate->set(), variable);
    };
    return !references.is_volatile && !references.row_number && references.labels.empty() &&
           std::ranges::none_of(references.rows, reads_row) &&
           std::ranges::none_of(compiled.inputs(), takes_in_row);
}

}  // namespace acer
