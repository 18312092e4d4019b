// TableIndex opens scans of one table's acer index for a clause, and makes rows of their candidates.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>

#include "index/scan/candidate_scan.h"
#include "index/scan/column_scan.h"
#include "query/analysis/planned_clause.h"
#include "query/source/slice.h"

namespace acer {

// How an index's order of time relates to the order that the clause wants.
enum class IndexOrder : uint8_t {
    kByTime,         // the first ORDER BY key is the index's time
    kPerhapsByTime,  // there is no ORDER BY, but a window on that time
    kOther,
};

class TableIndex {
public:
    // `fields`, which each row is to have, and `query` are over the source's columns.
    TableIndex(const PlannedTable& planned, const Analysis& analysis, List* fields, CandidateQuery query,
               PlanState* parent);
    void Close();

    const char* name() const { return RelationGetRelationName(index_); }
    Relation table() const { return table_; }
    int place() const { return planned_.place; }
    // One of the `fields`, over the table.
    const Expr* field(int number) const { return static_cast<Expr*>(list_nth(fields_, number)); }
    IndexOrder order() const { return order_; }
    // The analysis's window on the index's time, if there is one.
    const MatchWindow* window() const { return window_; }
    bool SnapshotIsTooOld() const;

    // With `by_time` false there is no window, and rows come with exact positions.
    // With `times`, the scan runs as if the table had only the rows of those times.
    std::unique_ptr<CandidateScan> Open(bool by_time, bool explain_only = false,
                                        std::optional<Intervals> times = std::nullopt) const;
    // A scan without the second phase, which gives every candidate, or all those within `times` and `region`.
    // Positions are exact unless the order is kByTime.
    std::unique_ptr<CandidateScan> OpenFirstPhase(std::optional<Intervals> times,
                                                  const Intervals* region) const;
    // Adds one to `scans`. It leaves out the rows beyond the slice, if there is one and the index can tell
    // them.
    void OpenColumns(std::deque<ColumnScan>& scans, const Slice* slice) const;
    const CandidateQuery& query() const { return query_; }

    // May raise a server error.
    TupleTableSlot* RowOf(const Candidate& candidate, int64_t position) const {
        builder_.SetInput(candidate.slot);
        return builder_.Build(candidate.variables, planned_.place, position);
    }

private:
    // An expression over the source's columns as one over the table's. May raise a server error.
    Expr* OnTable(const void* expression, int varno) const;
    void FindOrder(const Analysis& analysis);
    CandidateQuery MakeQuery(bool by_time) const;
    std::unique_ptr<CandidateScan> Open(CandidateQuery query) const;

    const PlannedTable& planned_;
    PlanState* parent_;
    CandidateQuery query_;
    RowBuilder builder_;
    List* fields_ = NIL;
    const Expr* first_key_ = nullptr;  // of PARTITION BY, unless it is cast
    Relation table_ = nullptr;
    Relation index_ = nullptr;
    IndexOrder order_ = IndexOrder::kOther;
    const MatchWindow* window_ = nullptr;
};

}  // namespace acer
