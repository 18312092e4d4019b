#include "query/index_choice.h"

#include "pg/guard.h"
#include "pg/nodes.h"
#include "query/settings.h"

extern "C" {
#include "access/genam.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "optimizer/optimizer.h"
#include "utils/relcache.h"
}

namespace acer {

using pg::As;

IndexChoice::IndexChoice(const PlannedClause& planned, const Analysis& analysis, List* fields,
                         PlanState* parent)
    : planned_(planned), analysis_(analysis), parent_(parent) {
    const Pattern& pattern = analysis.pattern();
    const bool descending = !analysis.order_by.empty() && analysis.order_by[0].descending;
    query_.required = RequirementOf(pattern, analysis.plan.shape, analysis.masked, descending);

    const char* obstacle = planned.no_index != nullptr    ? planned.no_index
                           : !query_settings.enable_index ? "acer.enable_index is off"
                                                          : WhyRowsAreNeeded();
    obstacle = obstacle != nullptr ? obstacle : pg::Call([&] { return FindColumns(fields); });
    if (obstacle != nullptr) {
        why_not_ = obstacle;
        return;
    }
    pg::Call([&] {
        table_ = table_open(planned.table, NoLock);
        query_.filter = As<List>(OnTable(planned.filter, 1));
        for (const SortKey& key : analysis.partition_by) {
            query_.partition_by = lappend(query_.partition_by, OnTable(key.value, 1));
        }
        for (VariableId variable = 0; variable < pattern.variable_count(); ++variable) {
            query_.variables.push_back(As<List>(OnTable(analysis.MaskedTerms(variable), 1)));
        }
    });
    query_.every_row = !analysis.sufficient;
    query_.wanted = analysis.sufficient ? analysis.sufficient->to_ullong() : analysis.masked;
    query_.look_earlier = descending ? analysis.looks_after_match : analysis.looks_before_match;
    query_.look_later = descending ? analysis.looks_before_match : analysis.looks_after_match;
    ChooseAmong(planned.indexes);
}

void IndexChoice::Close() {
    pg::Call([&] {
        if (index_ != nullptr) {
            index_close(index_, NoLock);
        }
        if (table_ != nullptr) {
            table_close(table_, NoLock);
        }
    });
}

// A pattern that needs rows of no variable can still use an index, to read the windows that matter whole.
const char* IndexChoice::WhyRowsAreNeeded() const {
    if (analysis_.reads_neighbours) {
        return "PREV and NEXT can reach any row";
    }
    if (analysis_.pattern().variable_count() > kMaskBits) {
        return "the pattern has more than 64 variables";
    }
    if (analysis_.sufficient) {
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
        terms = list_concat_copy(terms, analysis_.MaskedTerms(variable));
    }
    for (const List* expressions : {fields, terms}) {
        for (const Var* column : pg::Each<Var>(pull_var_clause(As(expressions), 0))) {
            const Expr* source = list_nth_node(TargetEntry, planned_.columns, column->varattno - 1)->expr;
            const AttrNumber number = IsA(source, Var) ? As<Var>(source)->varattno : AttrNumber{0};
            if (number <= 0 && number != SelfItemPointerAttributeNumber &&
                number != TableOidAttributeNumber) {
                return "the query reads a system column or a whole row";
            }
            if (expressions == fields && std::ranges::count(query_.columns, number) == 0) {
                query_.columns.push_back(number);
            }
        }
    }
    return nullptr;
}

Expr* IndexChoice::OnTable(const void* expression, int varno) const {
    return pg::Rebuild(As<Expr>(expression), [&](Node* node) -> Var* {
        if (!IsA(node, Var)) {
            return nullptr;
        }
        Var* column = pg::Copy(
            As<Var>(list_nth_node(TargetEntry, planned_.columns, As<Var>(node)->varattno - 1)->expr));
        column->varno = varno;
        return column;
    });
}

// Returns why the index cannot serve, or null.
const char* IndexChoice::Consider(Relation index, Fit* fit) const {
    List* predicate = RelationGetIndexPredicate(index);
    if (predicate != NIL && !predicate_implied_by(predicate, query_.filter, false)) {
        if (query_.every_row) {
            return "is partial, and the pattern needs adjacent rows";
        }
        for (const VariableId variable : Members(query_.wanted)) {
            if (!predicate_implied_by(predicate, list_concat_copy(query_.filter, query_.variables[variable]),
                                      false)) {
                return "is partial, and some variable's condition does not imply its predicate";
            }
        }
    }
    const Expr* indexed = IndexTimeExpression(table_, index);
    auto is_indexed = [&](const Expr* time) { return equal(pg::WithoutRelabel(OnTable(time, 1)), indexed); };
    const auto window = std::ranges::find_if(analysis_.windows, is_indexed, &MatchWindow::time);
    fit->window = window != analysis_.windows.end() ? &*window : nullptr;
    if (analysis_.order_by.empty()) {
        fit->order = fit->window != nullptr ? Order::kPerhapsByTime : Order::kOther;
    } else {
        fit->order = is_indexed(analysis_.order_by[0].value) ? Order::kByTime : Order::kOther;
    }
    if (fit->order == Order::kOther && (query_.every_row || (query_.wanted & ~analysis_.masked) != 0)) {
        return "has another time column than ORDER BY, and the pattern needs every row";
    }
    return nullptr;
}

void IndexChoice::ChooseAmong(List* indexes) {
    Relation best = nullptr;
    std::pair<bool, double> best_rank;
    Fit best_fit;
    for (int i = 0; i < list_length(indexes); ++i) {
        index_ = pg::Call([&] { return index_open(list_nth_oid(indexes, i), AccessShareLock); });
        if (const char* obstacle = pg::Call([&] { return Consider(index_, &fit_); })) {
            why_not_ += (why_not_.empty() ? "" : "; ") + QuoteName(index_name()) + " " + obstacle;
        } else {
            std::pair rank(order() == Order::kOther, 0.0);
            if (list_length(indexes) > 1) {
                const std::unique_ptr<CandidateScan> scan = Open(order() != Order::kOther, true);
                rank.second = scan->EstimatedEvents();
                scan->Close();
            }
            if (best == nullptr || rank < best_rank) {
                std::swap(best, index_);
                best_rank = rank;
                best_fit = fit_;
            }
        }
        if (index_ != nullptr) {
            pg::Call([&] { index_close(index_, NoLock); });
        }
    }
    index_ = best;
    fit_ = best_fit;
}

std::unique_ptr<CandidateScan> IndexChoice::Open(bool by_time, bool explain_only) const {
    CandidateQuery query = query_;
    if (by_time && window() != nullptr) {
        query.window = pg::Call([&] { return window()->span(); });
        query.skip_null_times = window()->has_width();
    }
    query.exact_positions = !by_time;
    query.explain_only = explain_only;
    return CandidateScan::Open(table_, index_, parent_->state->es_snapshot, parent_, std::move(query));
}

}  // namespace acer
