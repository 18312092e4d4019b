#include "index/scan/index_reader.h"

#include <cmath>

#include "expr/operators.h"
#include "index/scan/terms.h"
#include "index/storage/operation.h"
#include "pg/internals/old_snapshot.h"

extern "C" {
#include "executor/executor.h"
#include "pgstat.h"
#include "storage/predicate.h"
}

namespace acer {
namespace {

void ListVariables(const Requirement& required, std::vector<int>& variables) {
    if (required.kind == Requirement::Kind::kVariable &&
        std::ranges::find(variables, required.variable) == variables.end()) {
        variables.push_back(required.variable);
    }
    for (const Requirement& part : required.parts) {
        ListVariables(part, variables);
    }
}

}  // namespace

IndexReader::IndexReader(Relation table, Relation index, Snapshot snapshot, PlanState* parent,
                         CandidateQuery query)
    : table_(table),
      index_(index),
      snapshot_(snapshot),
      parent_(parent),
      query_(std::move(query)),
      columns_(ReadColumns(index)),
      context_(query_.explain_only ? nullptr : LockAndMakeContext()),
      view_(index, columns_.schema, MakeTests(), snapshot != nullptr && snapshot->takenDuringRecovery,
            query_.memory / query_.open_scans) {
    ACER_ASSERT(query_.variables.size() <= 64);
}

void IndexReader::Close() {
    view_.Close();
    if (rows_) {
        std::exchange(rows_, nullptr)->Close();
    }
    if (context_ != nullptr) {
        pg::Call([&] { FreeExprContext(std::exchange(context_, nullptr), true); });
    }
}

// The predicate locks must precede the first read of the index. The table's lock catches a DELETE, and
// the index's catches an insert that has reached the table but not yet the index.
ExprContext* IndexReader::LockAndMakeContext() {
    return pg::Call([&] {
        PredicateLockRelation(table_, snapshot_);
        PredicateLockRelation(index_, snapshot_);
        return parent_ != nullptr ? CreateExprContext(parent_->state) : CreateStandaloneExprContext();
    });
}

std::span<const KeyPredicate> IndexReader::MakeTests() {
    TermTranslator translator(table_, index_, columns_, parent_, context_);
    KeyPredicate filter;
    if (query_.times) {
        filter.Add(KeyPredicate::Keys(columns_.schema.time_column(), *query_.times));
    }
    if (const int column = query_.sliced != nullptr ? ColumnOf(query_.sliced) : -1; column >= 0) {
        KeyPredicate in_slice = KeyPredicate::Constant(false);
        in_slice.Add(KeyPredicate::Keys(column, query_.sliced_keys));
        if (query_.sliced_has_nulls) {
            in_slice.Add(KeyPredicate::Null(column));
        }
        filter.Add(std::move(in_slice));
    }
    List* undecided_filter = translator.Translate(query_.filter, filter);
    undecided_.filter = query_.whole_filter != nullptr ? query_.filter : undecided_filter;
    std::vector<int> required;
    ListVariables(query_.required, required);
    undecided_.variables.resize(query_.variables.size());
    for (int variable = 0; variable < std::ssize(query_.variables); ++variable) {
        const bool needed = IsWanted(variable) || std::ranges::find(required, variable) != required.end();
        KeyPredicate& test = tests_.emplace_back(needed ? filter : KeyPredicate::Constant(false));
        List* undecided = needed ? translator.Translate(query_.variables[variable], test) : NIL;
        undecided_.variables[variable] = IsWanted(variable) ? undecided : NIL;
    }
    tests_.push_back(query_.every_row ? filter : KeyPredicate::Constant(false));
    return tests_;
}

void IndexReader::ReadBufferOnce() {
    if (!std::exchange(has_read_buffer_, true)) {
        view_.ReadBuffer();
        view_.clusters().CountMixedClusters();
    }
}

RowSource& IndexReader::Start() {
    ACER_ASSERT(!query_.explain_only && has_read_buffer_);
    pg::Call([&] { pgstat_count_index_scan(index_); });
    rows_ = std::make_unique<RowSource>(table_, index_, columns_, snapshot_, parent_, context_, query_,
                                        undecided_);
    return *rows_;
}

void IndexReader::CheckSnapshotAge() const {
    pg::CheckSnapshotAge(snapshot_, table_);
}

std::vector<int> IndexReader::WantedTests() const {
    std::vector<int> tests;
    for (int variable = 0; variable < std::ssize(query_.variables); ++variable) {
        if (IsWanted(variable)) {
            tests.push_back(variable);
        }
    }
    if (query_.every_row) {
        tests.push_back(static_cast<int>(query_.variables.size()));
    }
    return tests;
}

std::vector<int> IndexReader::FilterOrder() {
    ReportingDamage(index_, [&] { ReadBufferOnce(); });
    view_.ReleasePage();
    std::vector<int> order;
    ListVariables(RarestFirst(query_.required, view_.clusters()), order);
    const auto required = std::ssize(order);
    for (int variable = 0; variable < std::ssize(query_.variables); ++variable) {
        if (std::ranges::find(order, variable) == order.end()) {
            order.push_back(variable);
        }
    }
    std::ranges::stable_sort(order.begin() + required, order.end(), {},
                             [&](int variable) { return view_.clusters().Expected(variable); });
    std::erase_if(order, [&](int variable) { return !IsWanted(variable); });
    return order;
}

std::optional<Window> IndexReader::MakeWindow() const {
    if (!query_.window || !std::isfinite(*query_.window)) {
        return std::nullopt;
    }
    return Window(columns_.schema.kinds[columns_.schema.time_column()], std::max(*query_.window, 0.0));
}

int IndexReader::ColumnOf(const Expr* value) const {
    return pg::Call([&] {
        for (int column = 0; column < columns_.schema.columns; ++column) {
            if (equal(pg::WithoutRelabel(value), IndexColumnExpression(table_, index_, column))) {
                return column;
            }
        }
        return -1;
    });
}

std::vector<int> IndexReader::PartitionColumns() const {
    std::vector<int> found;
    for (const Expr* key : Each<Expr>(query_.partition_by)) {
        const int column = ColumnOf(key);
        const bool serves =
            column >= 0 && column != columns_.schema.time_column() &&
            std::ranges::count(found, column) == 0 && pg::Call([&] {
                const Oid type = pg::BaseTypeOf(key);
                const Oid stored = type == VARCHAROID ? TEXTOID : type_is_enum(type) ? ANYENUMOID : type;
                return columns_.types[column] == stored && type != FLOAT4OID && type != FLOAT8OID &&
                       IsDeterministic(exprCollation(As(key)));
            });
        found.push_back(serves ? column : -1);
    }
    return found;
}

CandidateStatistics IndexReader::Statistics() const {
    if (rows_ == nullptr) {
        return {std::vector<PhaseCounts>(query_.variables.size())};
    }
    return {std::vector<PhaseCounts>(query_.variables.size()), view_.clusters_read(),
            view_.stored_clusters() - view_.clusters_read(), view_.buffered_events(), rows_->heap_fetches()};
}

}  // namespace acer
