// TableIndex chooses the best acer index of one table for a clause, and opens scans of it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "index/scan/candidate_scan.h"
#include "query/analysis/analysis.h"

namespace acer {

// How an index's order of time relates to the order that the clause wants.
enum class IndexOrder : uint8_t {
    kByTime,         // the first ORDER BY key is the index's time
    kPerhapsByTime,  // there is no ORDER BY, but a window on that time
    kOther,
};

class TableIndex {
public:
    // `query` is over the source's columns.
    TableIndex(const PlannedTable& planned, const Analysis& analysis, CandidateQuery query,
               PlanState* parent);
    void Close();

    bool chosen() const { return index_ != nullptr; }
    const std::string& why_not() const { return why_not_; }
    const char* name() const { return RelationGetRelationName(index_); }
    int place() const { return planned_.place; }
    IndexOrder order() const { return fit_.order; }
    // The analysis's window on the index's time, if there is one.
    const MatchWindow* window() const { return fit_.window; }

    // Whether several indexes could serve, so that estimates from their contents decided the choice.
    bool had_rivals() const { return fitting_indexes_ > 1; }
    // Whether a scan of the table is expected to cost less.
    bool LosesToScan() const;

    // With `by_time` false there is no window, and rows come with exact positions.
    // With `times`, the scan runs as if the table had only the rows of those times.
    std::unique_ptr<CandidateScan> Open(bool by_time, bool explain_only = false,
                                        std::optional<Intervals> times = std::nullopt) const;
    // A scan without the second phase, which gives every candidate, or all those within `times`. Positions
    // are exact unless the order is kByTime.
    std::unique_ptr<CandidateScan> OpenFirstPhase(std::optional<Intervals> times = std::nullopt) const;
    // An expression over the source's columns as one over the table's. May raise a server error.
    Expr* OnTable(const void* expression, int varno) const;

private:
    struct Fit {
        IndexOrder order = IndexOrder::kOther;
        const MatchWindow* window = nullptr;
    };

    // Whether the pattern needs rows that no term selects.
    bool WantsAnyRow() const {
        return query_.every_row || (query_.wanted & ~analysis_.single_row_variables) != 0;
    }
    AttrNumber AttributeOf(AttrNumber column) const;
    const char* Consider(Relation index, Fit* fit) const;
    void ChooseAmong(List* indexes);
    CandidateQuery MakeQuery(bool by_time) const;
    std::unique_ptr<CandidateScan> Open(CandidateQuery query) const;

    PlannedTable planned_;
    const Analysis& analysis_;
    PlanState* parent_;

    CandidateQuery query_;
    Relation table_ = nullptr;
    Relation index_ = nullptr;
    Fit fit_;
    int fitting_indexes_ = 0;
    std::string why_not_;
};

}  // namespace acer
