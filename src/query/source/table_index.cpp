#include "query/source/table_index.h"

#include "index/scan/terms.h"
#include "index/storage/operation.h"
#include "pg/internals/old_snapshot.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "access/genam.h"
#include "access/table.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
}

namespace acer {

TableIndex::TableIndex(const PlannedTable& planned, const Analysis& analysis, List* fields,
                       CandidateQuery query, PlanState* parent)
    : planned_(planned),
      parent_(parent),
      query_(std::move(query)),
      builder_(pg::Call([&] { return As<List>(OnTable(fields, OUTER_VAR)); }), parent) {
    pg::Call([&] {
        table_ = table_open(planned.oid, NoLock);
        index_ = index_open(planned.index, AccessShareLock);
        query_.filter = As<List>(OnTable(query_.filter, 1));
        query_.whole_filter =
            contain_subplans(As(query_.filter)) ? ExecInitQual(query_.filter, parent) : nullptr;
        query_.partition_by = As<List>(OnTable(query_.partition_by, 1));
        for (List*& terms : query_.variables) {
            terms = As<List>(OnTable(terms, 1));
        }
        if (!analysis.partition_by.empty() && IsA(analysis.partition_by[0].value, Var)) {
            first_key_ = OnTable(analysis.partition_by[0].value, 1);
        }
        fields_ = As<List>(OnTable(fields, 1));
        for (const Var* column : Each<Var>(pull_var_clause(As(fields_), 0))) {
            if (std::ranges::count(query_.columns, column->varattno) == 0) {
                query_.columns.push_back(column->varattno);
            }
        }
    });
    FindOrder(analysis);
}

void TableIndex::Close() {
    pg::Call([&] {
        index_close(index_, NoLock);
        table_close(table_, NoLock);
    });
}

bool TableIndex::SnapshotIsTooOld() const {
    const Snapshot snapshot = parent_->state->es_snapshot;
    return snapshot != nullptr && pg::SnapshotIsTooOld(snapshot, table_);
}

Expr* TableIndex::OnTable(const void* expression, int varno) const {
    return pg::Rebuild(As<Expr>(expression), [&](Node* node) -> Expr* {
        if (!IsA(node, Var)) {
            return nullptr;
        }
        return pg::Rebuild(As<Expr>(list_nth(planned_.columns, As<Var>(node)->varattno - 1)),
                           [&](Node* part) -> Var* {
                               const Var* column = As<Var>(part);
                               return IsA(part, Var) ? makeVar(varno, column->varattno, column->vartype,
                                                               column->vartypmod, column->varcollid, 0)
                                                     : nullptr;
                           });
    });
}

void TableIndex::FindOrder(const Analysis& analysis) {
    const Expr* indexed = IndexTimeExpression(table_, index_);
    auto is_indexed = [&](const Expr* time) {
        return pg::Call([&] { return equal(pg::WithoutRelabel(OnTable(time, 1)), indexed); });
    };
    const auto window = std::ranges::find_if(analysis.windows, is_indexed, &MatchWindow::time);
    window_ = window != analysis.windows.end() ? &*window : nullptr;
    if (analysis.order_by.empty()) {
        order_ = window_ != nullptr ? IndexOrder::kPerhapsByTime : IndexOrder::kOther;
    } else {
        order_ = is_indexed(analysis.order_by[0].value) ? IndexOrder::kByTime : IndexOrder::kOther;
    }
}

CandidateQuery TableIndex::MakeQuery(bool by_time) const {
    CandidateQuery query = query_;
    if (by_time && window() != nullptr && !query.needs_whole_partitions) {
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

std::unique_ptr<CandidateScan> TableIndex::OpenFirstPhase(std::optional<Intervals> times,
                                                          const Intervals* region) const {
    CandidateQuery query = MakeQuery(order() == IndexOrder::kByTime);
    query.required = {};
    query.window.reset();
    query.region = region;
    query.times = std::move(times);
    return Open(std::move(query));
}

void TableIndex::OpenColumns(std::deque<ColumnScan>& scans, const Slice* slice) const {
    CandidateQuery query = MakeQuery(order() == IndexOrder::kByTime);
    query.exact_positions = false;
    if (slice != nullptr && order() == IndexOrder::kByTime) {
        query.times = slice->Times();
    }
    if (std::optional<Intervals> keys = slice != nullptr ? slice->PartitionKeys() : std::nullopt) {
        query.sliced = first_key_;
        query.sliced_keys = std::move(*keys);
        query.sliced_has_nulls = slice->is_last();
    }
    ReportingDamage(index_, [&] {
        scans.emplace_back(table_, index_, parent_->state->es_snapshot, parent_, std::move(query));
    });
}

}  // namespace acer
