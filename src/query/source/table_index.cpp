#include "query/source/table_index.h"

#include "index/scan/terms.h"
#include "pg/internals/old_snapshot.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "access/genam.h"
#include "access/table.h"
#include "optimizer/optimizer.h"
#include "utils/relcache.h"
}

namespace acer {

namespace {

// Below this many rows, either way takes too little time to be worth an estimate.
constexpr double kFewestRowsToWeigh = 50000;
// A row from the index, with its visit to the heap, costs about as much as this many of a scan.
constexpr double kIndexRowCost = 2;
// Events come in bursts, so the width of a window says little of the rows in it. This is a low guess.
constexpr double kRowsInWindow = 4;

// The summaries can judge only what is known before the query runs.
bool HasOnlyLiterals(List* terms) {
    bool literal = !contain_mutable_functions(As(terms));
    pg::Walk(terms, [&](Node* node) { return literal &= !IsA(node, Param); });
    return literal;
}

}  // namespace

TableIndex::TableIndex(const PlannedTable& planned, const Analysis& analysis, CandidateQuery query,
                       PlanState* parent)
    : planned_(planned), analysis_(analysis), parent_(parent), query_(std::move(query)) {
    pg::Call([&] {
        table_ = table_open(planned.oid, NoLock);
        query_.filter = As<List>(OnTable(query_.filter, 1));
        query_.partition_by = As<List>(OnTable(query_.partition_by, 1));
        for (List*& terms : query_.variables) {
            terms = As<List>(OnTable(terms, 1));
        }
    });
    for (AttrNumber& column : query_.columns) {
        column = AttributeOf(column);
    }
    // A scan can still answer, if the table has not changed since.
    const Snapshot snapshot = parent->state->es_snapshot;
    if (snapshot != nullptr && pg::SnapshotIsTooOld(snapshot, table_)) {
        why_not_ = "the snapshot is older than old_snapshot_threshold";
        return;
    }
    ChooseAmong(planned.indexes);
}

void TableIndex::Close() {
    pg::Call([&] {
        if (index_ != nullptr) {
            index_close(index_, NoLock);
        }
        table_close(table_, NoLock);
    });
}

AttrNumber TableIndex::AttributeOf(AttrNumber column) const {
    return static_cast<AttrNumber>(list_nth_int(planned_.attributes, column - 1));
}

Expr* TableIndex::OnTable(const void* expression, int varno) const {
    return pg::Rebuild(As<Expr>(expression), [&](Node* node) -> Var* {
        const Var* column = As<Var>(node);
        return IsA(node, Var) ? makeVar(varno, AttributeOf(column->varattno), column->vartype,
                                        column->vartypmod, column->varcollid, 0)
                              : nullptr;
    });
}

// Returns why the index cannot serve, or null.
const char* TableIndex::Consider(Relation index, Fit* fit) const {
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
        fit->order = fit->window != nullptr ? IndexOrder::kPerhapsByTime : IndexOrder::kOther;
    } else {
        fit->order = is_indexed(analysis_.order_by[0].value) ? IndexOrder::kByTime : IndexOrder::kOther;
    }
    if (fit->order == IndexOrder::kOther && WantsAnyRow()) {
        return "has another time column than ORDER BY, and the pattern needs every row";
    }
    return nullptr;
}

void TableIndex::ChooseAmong(List* indexes) {
    Relation best = nullptr;
    std::pair<bool, double> best_rank;
    Fit best_fit;
    for (int i = 0; i < list_length(indexes); ++i) {
        index_ = pg::Call([&] { return index_open(list_nth_oid(indexes, i), AccessShareLock); });
        if (const char* obstacle = pg::Call([&] { return Consider(index_, &fit_); })) {
            why_not_ += (why_not_.empty() ? "" : "; ") + QuoteName(name()) + " " + obstacle;
        } else {
            ++fitting_indexes_;
            std::pair rank(order() == IndexOrder::kOther, 0.0);
            if (list_length(indexes) > 1) {
                const std::unique_ptr<CandidateScan> scan = Open(order() != IndexOrder::kOther, true);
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

// Without PARTITION BY the index spares a sort, and where each variable has terms it drops rows by them.
// Otherwise it gains only by the windows that it skips.
bool TableIndex::LosesToScan() const {
    const double rows = table_->rd_rel->reltuples;
    if (rows < kFewestRowsToWeigh || analysis_.partition_by.empty() || !WantsAnyRow() ||
        query_.filter != NIL ||
        !pg::Call([&] { return std::ranges::all_of(query_.variables, HasOnlyLiterals); })) {
        return false;
    }
    if (window() == nullptr) {
        return true;
    }
    const std::unique_ptr<CandidateScan> scan = Open(true, true);
    const double windows = scan->EstimatedWindows();
    scan->Close();
    return windows * kRowsInWindow * kIndexRowCost > rows;
}

CandidateQuery TableIndex::MakeQuery(bool by_time) const {
    CandidateQuery query = query_;
    if (by_time && window() != nullptr) {
        query.window = window()->span();
        query.skip_null_times = window()->has_width();
    }
    query.exact_positions = !by_time;
    return query;
}

std::unique_ptr<CandidateScan> TableIndex::Open(CandidateQuery query) const {
    return CandidateScan::Open(table_, index_, parent_->state->es_snapshot, parent_, std::move(query));
}

std::unique_ptr<CandidateScan> TableIndex::Open(bool by_time, bool explain_only,
                                                std::optional<Intervals> times) const {
    ACER_ASSERT(!times || order() == IndexOrder::kByTime);
    CandidateQuery query = MakeQuery(by_time);
    query.explain_only = explain_only;
    query.times = std::move(times);
    return Open(std::move(query));
}

std::unique_ptr<CandidateScan> TableIndex::OpenFirstPhase(std::optional<Intervals> times) const {
    CandidateQuery query = MakeQuery(order() == IndexOrder::kByTime);
    query.required = {};
    query.window.reset();
    query.times = std::move(times);
    return Open(std::move(query));
}

}  // namespace acer
