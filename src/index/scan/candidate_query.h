// What a pattern asks of an index scan, and what it gets back. See candidate_scan.h.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/requirement.h"
#include "cluster/filter/cluster_set.h"
#include "pg/runtime/server.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace acer {

// Terms are planned, non-volatile, implicitly AND-ed expressions, whose Vars are the table's ordinary
// columns, ctid or tableoid, with varno 1. They may hold Params and stable functions. The scan applies all of
// them exactly: by the index where it can, and by the executor, in list order, where it cannot.
struct CandidateQuery {
    List* filter = NIL;  // a row that fails these terms does not exist
    ExprState* whole_filter =
        nullptr;                   // required if they have a SubPlan, which must last as long as the query
    std::vector<List*> variables;  // each variable's terms; at most 64 variables
    uint64_t wanted = 0;           // a candidate is a row of one of these variables ...
    bool every_row = false;        // ... or, with this, any row. Other variables' bits are unspecified

    Requirement required;
    List* partition_by = NIL;             // expressions, like the terms; equal within a candidate match
    bool needs_whole_partitions = false;  // a partition that has a match must have all its candidates
    // An upper bound on a match's span: in microseconds for timestamps, days for dates, else the time's
    // own unit. It is exact as a real number: the scan allows for its own rounding.
    std::optional<double> window;
    bool look_earlier = false;       // also return candidates from `window` before a match's last row
    bool look_later = false;         // also return candidates up to `window` after a match's first row
    bool skip_null_times = false;    // otherwise all candidates with a null time are returned, last
    std::optional<Intervals> times;  // if set, a row does not exist unless its time has one of these keys
    // Likewise for another integer column, if the index has it.
    const Expr* sliced = nullptr;
    Intervals sliced_keys;
    bool sliced_has_nulls = false;
    const Intervals* region = nullptr;  // if set, no candidate match has a time outside it

    std::vector<AttrNumber> columns;  // what the caller reads from each row
    bool ctid_may_be_root = false;    // among them: the caller takes it for no more than a position
    bool exact_positions = false;     // `position` must order any two rows, not only those that tie
    bool sorts_ties = false;   // the caller orders rows that tie by `position`, so they may come in any order
    size_t memory = SIZE_MAX;  // the caller's limit, in bytes, of which the scan may take about half
    size_t open_scans = 1;     // how many scans may hold buffered events at once, sharing `memory`
    bool explain_only = false;  // no row will be read, and Params cannot be evaluated
};

struct Candidate {
    TupleTableSlot* slot = nullptr;  // laid out as the table; valid until the next call
    uint64_t variables = 0;          // bit i: the row meets all of variable i's terms
    ItemPointerData position{};
};

struct CandidateStatistics {
    std::vector<PhaseCounts> variables;
    int64_t clusters_read = 0;
    int64_t clusters_skipped = 0;
    int64_t buffered_events = 0;
    int64_t heap_fetches = 0;

    void Add(const CandidateStatistics& other);
};

}  // namespace acer
