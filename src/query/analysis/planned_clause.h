// What the planner hands to the executor for one MATCH_RECOGNIZE clause. None of it has a destructor, and the
// methods may raise a server error.
#pragma once

#include <span>

#include "pg/runtime/server.h"
#include "query/analysis/settings.h"

extern "C" {
#include "nodes/params.h"
#include "nodes/plannodes.h"
}

namespace acer {

// So many rows that come as columns cost as much as one that does not.
constexpr double kPackedRowsPerRow = 5;

// A plan beneath the node. Its columns are the clause's, of which those that it need not give are null.
struct PlannedScan {
    enum class Role : uint8_t {
        // The node's child plans:
        kWhole,  // the first: all of the source. It also stands in if the planned input has become unusable
        kTable,  // a table that no acer index serves, beside others that one does
        // Its SubPlans, whose parameters are the partition's keys, and then the least and the greatest time:
        kStream,     // the rows of some variables
        kProbe,      // the same, for one window
        kLead,       // a kStream that has the anchor's rows, and so needs no kAnchors
        kAnchors,    // only the keys and the time of the anchor's rows, in order
        kOnward,     // all of a partition's rows from a time on, in order
        kBackward,   // only the times of its rows before a time, the latest first
        kNullTimes,  // its rows that have no time, which probes cannot find
        kNullKeys,   // the rows of the partitions that have a null key, likewise
    };

    Role role = Role::kWhole;
    uint64_t variables = UINT64_MAX;  // its rows can be candidates of these alone
    List* quals = NIL;                // terms that its rows are known to meet
    bool is_ordered = false;          // by the partition's keys and the time
    // Where the tables that it reads stand in the source's physical order, as ints in the order of its scans.
    // If it `tracks_scans`, a row's position is taken from the scan that gave it, and not from its columns.
    List* places = NIL;
    bool tracks_scans = false;
};

// A table of the source that is read through an acer index.
struct PlannedTable {
    Oid oid;
    Oid index;
    int place;
    List* columns;  // the clause's, as expressions over the table with varno 1; null for those of a joined
                    // table
};

// A scan by columns filters by an anchor only if that has at most this share of the candidates.
constexpr double kMostAnchorShare = 0.5;

// The limit of `fewest_rows`. To ask for more rows of an anchor would narrow little further.
constexpr int kMostAnchorRows = 64;

// How the rows of the anchor, a variable that every match has, are turned into the windows that are read.
struct PlannedAnchor {
    enum class Reach : uint8_t {
        kPartition,  // all the rows of its partition
        kSpan,       // those within the clause's window of it
        kRows,       // those that tie with it; the two counts below give the rest
    };

    int variable = -1;
    Reach reach = Reach::kPartition;
    int fewest_rows = 1;
    bool needs_earlier = true;  // false if no row that matters is earlier than the first of the anchor's
    bool needs_later = true;
    int rows_before = 0;  // further rows to read on each side of a window
    int rows_after = 0;
    bool parts_windows = false;  // each window is matched as a partition of its own
};

// The fields of the CustomScan. Once the plan is finished, a Var's varattno is its place in `columns`.
struct PlannedClause {
    // The statement's parameters, if given, become constants, which acer's own evaluators need.
    static PlannedClause Read(const CustomScan* plan, ParamListInfo parameters);
    // Sets the plan's custom_exprs and custom_private.
    void Write(CustomScan* plan) const;

    FuncExpr* recognize = nullptr;
    List* outputs = NIL;  // their values follow the columns in the scan's row
    List* columns = NIL;  // TargetEntries; the plans omit those that only `filter` reads
    int column_count = 0;
    List* start_limits = NIL;         // see OuterFilters
    bool ignores_duplicates = false;  // the query above does

    Input input = Input::kScan;
    bool reads_only_candidates = false;  // whether `input` leaves out the rows that no variable can take
    std::span<PlannedScan> scans = {};   // one for each child plan, and then one for each of `subplans`
    List* subplans = NIL;
    PlannedAnchor anchor = {};
    std::span<PlannedTable> indexed_tables = {};
    List* filter = NIL;              // the source's own quals, for those tables
    List* fed_columns = NIL;         // if those are beneath a join: the columns that they give it
    bool feeds_roots = false;        // and whether its ctid may be that of a HOT chain's root
    const char* no_index = nullptr;  // why there are none

    List* tables = NIL;    // the OIDs of all that the source reads, if it has only tables
    List* children = NIL;  // those of one table's children, in physical order
    int workers = 0;       // the limit; 0 unless the source is one table without children
    const char* no_shards =
        nullptr;  // if the source has foreign tables, why it is not matched on their servers
};

}  // namespace acer
