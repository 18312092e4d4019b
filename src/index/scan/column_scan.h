// ColumnScan reads from an acer index the visible candidates of a pattern, as batches of columns and in no
// order. Its second phase of filtering is an AnchorFilter, which several tables' scans can share.
#pragma once

#include "index/scan/index_reader.h"

namespace acer {

class ColumnScan {
public:
    // On the terms of IndexReader. It reads the buffer too.
    ColumnScan(Relation table, Relation index, Snapshot snapshot, PlanState* parent, CandidateQuery query);
    void Close() { reader_.Close(); }

    const IndexReader& reader() const { return reader_; }

    // Adds the variable's events, visible or not, by these of the index's columns.
    void AddAnchors(int variable, const std::vector<int>& partition_columns, AnchorFilter& filter);
    // Begins, or begins again. The batches have the plan's columns, and the scan sets the rest of it.
    void Start(ColumnPlan plan);

    // Null at the end. The batch has at least one row, and is valid until the next call. Its TIDs are those
    // of the roots of HOT chains.
    const ColumnBatch* NextBatch();
    // Instead of that: one row at a time, whose position may be a root's. False at the end.
    bool Next(Candidate* candidate);
    // For a row of the last batch, whose cell is inexact. The value is not null, and is valid until the next
    // call.
    Datum FetchValue(Tid tid, int column);

    CandidateStatistics Statistics() const;

private:
    ColumnBatch* ReadEvents();

    IndexReader reader_;
    std::optional<ColumnStream> stream_;
    const ColumnBatch* batch_ = nullptr;  // for Next(), ...
    uint32_t next_event_ = 0;             // ... and its place there
};

}  // namespace acer
