// The triggers that note changes for a watch. Each source has three, and so has the type's own table, so
// that a refresh mends what others write there:
//
//     CREATE TRIGGER acer_TYPE_SOURCE_insert AFTER INSERT ON source FOR EACH ROW
//     WHEN (acer._note('type', 'source', NEW.column, ...)) EXECUTE FUNCTION acer._skip()
//
// Row triggers, unlike those with transition tables, pass to new partitions and fire when a partition is
// written directly or by replication. All the work is done in WHEN, so no row is queued or copied.
#pragma once

#include <span>

#include "watch/locality.h"

extern "C" {
#include "access/htup.h"
}

namespace acer {

// Makes the triggers that are missing, where the current user may, and drops those that no longer fit. It
// locks out a table's writers only if it changes that table's triggers. These two throw server errors.
void SyncTriggers(const Locality& locality);
void DropTriggers(Oid type);

// The tables to check: the sources and the type itself.
std::vector<Oid> NotedTables(const Locality& locality);

// The pg_trigger rows by which `table`, which is the source or holds a part of it, notes all its changes.
// NIL if some are missing or do not always fire. May raise a server error.
List* WorkingTriggers(Oid type, Oid source, std::span<const AttrNumber> columns, Oid table);

}  // namespace acer
