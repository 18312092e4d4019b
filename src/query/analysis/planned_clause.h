// What the planner hands to the executor for one MATCH_RECOGNIZE clause.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/plannodes.h"
}

namespace acer {

// A table of the source that has acer indexes: the source's own, or one of its partitions or children.
struct PlannedTable {
    Oid oid;
    int place;         // in the clause's `children`
    List* indexes;     // OIDs
    List* attributes;  // the table's number for each of the clause's `columns`, or 0
};

// The fields of the CustomScan. A Var's varattno is its place in `columns`. The first child plan reads the
// whole source; each further plan reads a child table that no acer index can serve.
struct PlannedClause {
    static PlannedClause Read(const CustomScan* plan);
    PlannedTable Table(int number) const;

    FuncExpr* recognize;
    List* outputs;  // their values follow the columns in the scan's row
    List* columns;  // TargetEntries; the child plans omit those that only `filter` reads
    int column_count;
    List* children;        // the OIDs of the source's tables, in physical order, if it has several
    Oid table;             // if the source is one table, with or without children
    List* indexed_tables;  // for Table(); with the next two, valid if `no_index` is null
    int unindexed_tables;
    List* filter;           // the source's own quals
    const char* no_index;   // why no index can serve the source
    int workers;            // the limit; 0 unless the source is one table without children
    const char* no_shards;  // if the source has foreign tables, why it is not matched on their servers
};

}  // namespace acer
