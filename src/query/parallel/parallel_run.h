// Runs a clause's slices in this backend and in parallel workers, and gives their rows in order.
//
// Each process takes the next slice that is free, and writes its rows to a temporary file. The files are
// read once all are complete, so no process waits for another, and memory does not grow with the rows.
// The files have a limit, since the reader may want only the first of very many rows.
#pragma once

#include <vector>

#include "pg/runtime/workers.h"
#include "query/exec/clause_run.h"
#include "query/parallel/row_file.h"
#include "query/source/slice.h"

namespace acer {

// What a process's own scan node does for a parallel run.
class SliceRunner {
public:
    virtual void StartSlice(const Slice::Bounds& bounds) = 0;
    // Null at the end of the slice.
    virtual TupleTableSlot* NextOfSlice() = 0;
    // The columns before this one are always null.
    virtual int first_output() const = 0;
    virtual RunStatistics& statistics() = 0;

protected:
    ~SliceRunner() = default;
};

// The executor state of a scan node that can run slices.
struct SlicedScanState {
    CustomScanState node;
    SliceRunner* runner;
};

// Call every method in the same CurrentMemoryContext, one that running a slice does not reset.
class ParallelRun {
public:
    // Runs the slices, unless no worker is free. `bound` gives the type of the values in their bounds.
    ParallelRun(PlanState* node, const std::vector<Slice::Bounds>& slices, const FormData_pg_attribute& bound,
                int workers);
    // Sets the outputs of a row, which are good until the next call. False at the end.
    bool Next(TupleTableSlot* row);
    // The same, if that takes no more than a copy. It throws nothing, and may be called in any context.
    bool NextIfReady(TupleTableSlot* row) { return reader_ && reader_->Next(row); }
    // What is left for the caller to run after those rows, if anything.
    const std::optional<Slice::Bounds>& rest() const { return rest_; }
    // Removes the files.
    void Close();

private:
    // These may raise a server error.
    bool ReadBlock();
    void CloseReader();

    int first_output_;
    dsm_segment* segment_ = nullptr;
    int slices_done_ = 0;
    std::optional<Slice::Bounds> rest_;
    int slices_opened_ = 0;
    std::optional<RowReader> reader_;
};

}  // namespace acer
