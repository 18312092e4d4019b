// ColumnScans opens a ColumnScan on each table of a clause's source, for one execution, and fills the
// AnchorFilter that they share.
#pragma once

#include <deque>

#include "query/source/source_indexes.h"

namespace acer {

class ColumnScans {
public:
    // `slice` may be null.
    ColumnScans(const SourceIndexes& indexes, const Slice* slice);
    void Close();

    const SourceIndexes& indexes() const { return indexes_; }
    size_t size() const { return scans_.size(); }
    // In the order of SourceIndexes::tables().
    const ColumnScan& operator[](size_t table) const { return scans_[table]; }
    // How many candidates the summaries expect, before the filter.
    double expected_rows() const { return expected_rows_; }
    // A guess of how many of those the anchor's filter will leave.
    double RowsPastFilter() const;

    // Whether the scans give no row beyond the slice.
    bool KeepTo(const Slice& slice) const;

    // Begins one table's scan, whose batches are to have these of the index's columns.
    ColumnScan& Start(size_t table, std::vector<int> columns);
    // Instead of that, or all over again: the rows of all the tables one by one, as the TableIndex makes
    // them. Null at the end.
    TupleTableSlot* NextRow();

    // For the visits to the tables that are made for their rows elsewhere.
    void CountHeapFetches(int64_t count) { statistics_.heap_fetches += count; }
    // Complete after Close().
    const CandidateStatistics& statistics() const { return statistics_; }

private:
    void FillFilter();
    const Requirement* ChooseAnchor(double* expected) const;
    void ChoosePartitionColumns();
    std::optional<AnchorFilter::Reach> ReachOf(const Requirement& anchor) const;

    const SourceIndexes& indexes_;
    std::deque<ColumnScan> scans_;
    double expected_rows_ = 0;
    std::vector<std::vector<int>> partition_columns_;  // by table, once a scan has begun
    std::optional<AnchorFilter> filter_;
    ColumnScan* current_ = nullptr;  // for NextRow(), ...
    size_t tables_begun_ = 0;
    CandidateStatistics statistics_;
};

}  // namespace acer
