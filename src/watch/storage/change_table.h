// acer.watch_changes: the rows of the log of changes, by type. Every commit to a watched table adds one, and
// an index entry would cost as much again. So the table has no index. Instead acer.watch_change_pages has a
// mark for each page that holds rows of a type:
//
//   - A writer adds its row, and then a mark, unless the page has a committed row of the type that nobody has
//     begun to delete. That row's mark serves.
//   - A consumer deletes the rows that it sees, and then the mark, unless the page has other rows of the
//     type, committed or not.
//
// Each writes before it looks, under the page's lock. So either the writer sees the deletions, or the
// consumer sees the new row. A mark also names the table's file. Once a rewrite such as VACUUM FULL has moved
// the rows, it stands for all pages.
//
// Everything here may raise a server error.
#pragma once

#include <functional>

#include "pg/runtime/server.h"

namespace acer::change_table {

struct Entry {
    Oid type;
    Oid source;
    int64 rows;     // of the source
    Datum changes;  // a bytea
};

// It needs no active snapshot.
void Append(const Entry& entry);

// It runs in memory that is freed after each entry.
using Visitor = std::function<void(const Entry&)>;

// Removes the type's entries that the snapshot sees. The caller keeps out the type's other consumers until
// its transaction ends.
void Take(Oid type, Snapshot snapshot, const Visitor& visit);
// The same for all that are committed.
void Clear(Oid type);

// The OIDs of the types that have committed entries, and of a few whose writers have not committed.
List* Types();

}  // namespace acer::change_table
