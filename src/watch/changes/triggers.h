// The triggers that note changes for a watch. Each source has three:
//
//     CREATE TRIGGER acer_TYPE_SOURCE_insert AFTER INSERT ON source FOR EACH ROW
//     WHEN (acer._note('type', 'source', NEW.column, ...)) EXECUTE FUNCTION acer._skip()
//
// Row triggers, unlike those with transition tables, pass to new partitions and fire when a partition is
// written directly or by replication. All the work is done in WHEN, so no row is queued or copied.
//
// A hypertable's chunks each have copies of those three (new_chunks.h). The hypertable has one more, BEFORE
// INSERT, FOR EACH STATEMENT, which only loads the library before a chunk is made.
//
// The type's own table has two, for what others than its refresh write there:
//
//     CREATE TRIGGER acer_TYPE_TYPE_write AFTER INSERT OR UPDATE OR DELETE ON type FOR EACH ROW
//     WHEN (acer._is_users_write('type')) EXECUTE FUNCTION acer._note_event()
//
// and likewise one BEFORE TRUNCATE, FOR EACH STATEMENT. Partitions do not inherit that one, so each gets its
// own.
//
// Every trigger names its type by the first constant in WHEN. That is a regclass, so it follows renames, is
// copied to partitions, is dumped by name, and makes the trigger depend on the type.
#pragma once

#include <optional>
#include <span>

#include "watch/locality/locality.h"

extern "C" {
#include "access/htup.h"
#include "commands/trigger.h"
}

namespace acer {

// Makes the triggers that are missing, where the current user may, and drops those that no longer fit. It
// locks out a table's writers only if it changes that table's triggers. These two throw server errors.
void SyncTriggers(const Locality& locality);
void DropTriggers(Oid type);

// Gives the type's table, or a partition of it, and all beneath that, the triggers that they lack. It does
// nothing while a restore has yet to bring the type's first trigger. May raise a server error.
void AddOwnTriggers(Oid type, Oid top);

// The tables whose changes are noted: the sources and the type itself.
std::vector<Oid> NotedTables(const Locality& locality);

// The pg_trigger rows of one watch. They are found from its type, so the triggers that other watches have on
// the same tables cost nothing. Its functions may raise a server error.
struct WatchTriggers {
    static WatchTriggers Of(Oid type);

    List* On(Oid table) const;
    // The triggers by which `table`, which is the source or holds a part of it, notes all its changes. NIL if
    // some are missing or do not always fire.
    List* Working(Oid source, std::span<const AttrNumber> columns, Oid table) const;

    Oid type;
    List* rows;  // in the order of their tables, and then of their OIDs
};

// A row trigger that somebody other than acer has made on a table that holds a part of a source, as a copy of
// the source's. Its functions may raise a server error.
struct TriggerCopy {
    // For a trigger that the current command has just made.
    static std::optional<TriggerCopy> Of(Oid trigger);
    void EnableAlways() const;

    Oid trigger;
    Oid type;
    Oid source;
    Oid table;
    bool is_for_inserts;
};

// TimescaleDB copies a trigger from its text, as the hypertable's owner. If that role could not look up the
// type's name, no chunk could be made. May raise a server error.
bool MayCopyTriggers(Oid hypertable, Oid type);

// Whether the current user can give the table, with its partitions, the triggers of a watch. May raise a
// server error.
bool MayHaveTriggers(Oid table);

// For acer._note_event. InvalidOid unless the trigger names a watched type, and is on that or on one of its
// partitions. It reads the catalogs, so keep the answer for the statement. May raise a server error.
Oid WatchedTypeOf(const TriggerData* call);

}  // namespace acer
