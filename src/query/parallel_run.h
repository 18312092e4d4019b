// Runs a clause's slices in this backend and in parallel workers, and gives their rows in order.
//
// Each process takes the next slice that is free, and writes its rows to a temporary file. The files are
// read once all are complete, so no process waits for another, and memory does not grow with the rows.
#pragma once

#include <vector>

#include "pg/workers.h"
#include "query/clause_run.h"
#include "query/slice.h"

extern "C" {
#include "storage/buffile.h"
}

namespace acer {

// What a process's own scan node does for a parallel run.
class SliceRunner {
public:
    virtual void StartSlice(const Slice::Bounds& bounds) = 0;
    // Null at the end of the slice.
    virtual TupleTableSlot* NextOfSlice() = 0;
    virtual RunStatistics& statistics() = 0;

protected:
    ~SliceRunner() = default;
};

// Its methods need one CurrentMemoryContext, which running a slice does not reset.
class ParallelRun {
public:
    // Runs all the slices. `bound` describes the values in their bounds.
    ParallelRun(PlanState* node, const std::vector<Slice::Bounds>& slices, const FormData_pg_attribute& bound,
                int workers);
    // False at the end. The row is good until the next call.
    bool Next(TupleTableSlot* row);
    // Removes the files.
    void Close();

private:
    dsm_segment* segment_;
    int slices_opened_ = 0;
    BufFile* file_ = nullptr;
    MinimalTuple tuple_ = nullptr;
};

}  // namespace acer
