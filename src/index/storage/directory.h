// The directory: a root that lists segments, each of which lists up to 64 clusters.
//
// An entry of the root has the summary of all its segment's clusters, so a query reads only the segments
// that have its types and times. Nothing is changed in place: a new root replaces the old in the metapage.
#pragma once

#include <functional>

#include "cluster/encoding/event.h"
#include "cluster/format/summary.h"
#include "index/storage/extent.h"

namespace acer {

inline constexpr size_t kSegmentEntries = 64;

// A cluster, or in the root a segment.
struct Entry {
    ExtentRef data;
    ExtentRef dead;  // a row set, if some of a cluster's rows are dead
    uint64_t dead_rows = 0;
    Summary summary;
};

using Entries = Vector<Entry>;

// Calls visit(entry) for the entries of `list`, the root or a segment, whose first column may hold one of
// `first_keys`. A null has key zero. Each entry is valid only during its call.
void ForEachEntry(PageReader& pages, const Schema& schema, const ExtentRef& list, IntervalSpan first_keys,
                  const std::function<void(const Entry&)>& visit);
Entries ReadEntries(PageReader& pages, const Schema& schema, const ExtentRef& list);
size_t CountEntries(const Schema& schema, const ExtentRef& list);

// The rows of a cluster that are not in its set of dead ones.
Vector<uint32_t> LiveRows(PageReader& pages, const Entry& cluster);

// Writes a directory of `clusters` plus whatever `root` lists, if `root` exists, and returns the new root.
ExtentRef ExtendDirectory(PageReader& pages, ExtentWriter& writer, const Schema& schema,
                          const ExtentRef& root, Entries clusters);

// Stores the root, head and bulk_deletes of `changed`, and the writer's next id, in one WAL record.
// The caller builds the index or holds its maintenance lock.
void Publish(Relation index, const Meta& changed, const ExtentWriter& writer);

}  // namespace acer
