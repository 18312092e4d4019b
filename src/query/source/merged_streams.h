// MergedStreams merges the rows of a clause's SubPlans by partition and time. With an anchor it gives only
// those in the anchor's windows: it skips through the plans that are streams, and restarts those that are
// probes. It lives in CurrentMemoryContext, and apart from the constructor every method may raise a server
// error.
#pragma once

#include <deque>
#include <optional>

#include "query/rows/row_sorter.h"
#include "query/source/anchor_windows.h"
#include "query/source/lead_filter.h"

namespace acer {

class MergedStreams {
public:
    // `slice` is a range of partitions, or null. Each plan is still read from its start. Throws server
    // errors.
    MergedStreams(const Analysis& analysis, SourcePlans& plans, const Slice* slice);
    void Close();

    // The next row, or null. It is good until the next call. Rows that tie come in any order.
    TupleTableSlot* Next();
    // Whether that row starts a window which is to be matched as if it were a partition.
    bool starts_window() const { return starts_window_; }

private:
    // One plan's rows in order.
    class Stream {
    public:
        Stream(PlanReader& reader, const RowLayout& layout, const Slice* slice)
            : reader_(reader), sorter_(layout), slice_(slice) {}
        void Close() { sorter_.Close(); }

        PlannedScan::Role role() const { return reader_.scan().role; }
        uint64_t variables() const { return reader_.scan().variables; }
        bool is_started() const { return is_started_; }
        // Null at the end.
        TupleTableSlot* row() const { return row_; }
        void Start(const NullableDatum* parameters, const LeadFilter* filter = nullptr);
        std::optional<std::span<const NumberedRow>> rows_in_memory() const {
            return reader_.scan().is_ordered ? std::nullopt : sorter_.rows_in_memory();
        }
        void Advance() { row_ = reader_.scan().is_ordered ? Read() : sorter_.Next(); }

    private:
        TupleTableSlot* Read() const { return slice_ == nullptr ? reader_.Next() : ReadInSlice(); }
        TupleTableSlot* ReadInSlice() const;

        PlanReader& reader_;
        RowSorter sorter_;
        const Slice* slice_;
        bool is_started_ = false;
        TupleTableSlot* row_ = nullptr;
    };

    Stream* Find(PlannedScan::Role role);
    bool FindNextWindow();
    void SkipPartitionsWithoutMatch();
    bool OpenNextWindow();
    void Probe(Stream& stream, int64_t low, int64_t high);
    void SkipToWindow(Stream& stream);
    void OpenNeighbours();
    int64_t EarliestNeighbour(int64_t time);
    void OpenNullTimes();
    void Activate(Stream& stream);
    bool IsInPartition(const TupleTableSlot* row) const;
    bool HasRowInWindow(const Stream& stream);
    bool TakesOnward(const TupleTableSlot* row);
    NullableDatum TimeOf(const TupleTableSlot* row) const;

    const RowLayout& layout_;
    const PlannedAnchor& anchor_;
    const SubPlanState* backward_;
    uint64_t required_variables_ = 0;
    std::deque<Stream> streams_;
    Stream* lead_;
    Stream* onward_;
    Stream* null_times_;
    Stream* null_keys_;
    std::optional<AnchorWindows> windows_;
    std::vector<int> key_columns_;  // for the filter
    std::optional<LeadFilter> lead_filter_;
    std::vector<NullableDatum> parameters_;

    std::vector<Stream*> active_;  // each has a row in the window
    bool has_given_row_ = false;   // that of the first of those
    bool is_started_ = false;
    bool is_whole_partition_ = false;  // the window is
    bool is_in_new_window_ = false;
    bool starts_window_ = false;

    // For `onward_`, within a partition:
    std::optional<int64_t> latest_taken_;
    int rows_owed_ = 0;  // after the window's times
    bool has_taken_all_ = false;
};

}  // namespace acer
