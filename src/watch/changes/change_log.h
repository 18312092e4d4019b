// The log of changes to the watches' sources. Triggers call acer._note for each row, which only adds to sets
// in memory; the commit writes one row to acer.watch_changes for each watch and source. So a change and its
// log row become visible together, and a refresh that consumes the log rows that it sees misses no change, in
// any order of commits. Once the rows are visible, the background worker is told.
#pragma once

#include <functional>
#include <span>

#include "watch/changes/value_set.h"

namespace acer {

// For when the library is loaded.
void InstallChangeLog();

using ChangeVisitor = std::function<void(Oid source, std::span<ValueSet> columns)>;

// Removes the type's changes that the active snapshot sees, and this transaction's own. `visit` may be null.
// Throws server errors.
void ConsumeChanges(Oid type, const ChangeVisitor& visit);

// Makes the next refresh of the type recompute it. Throws server errors.
void NoteWriteToType(Oid type);
// Logs no change, but has the background worker look at the type once this transaction commits. Throws server
// errors.
void RequestRefresh(Oid type);

// Marks a refresh's own writes to the type's table, which are then not noted, unless a trigger makes them.
class OwnWrites {
public:
    struct Writer {
        Oid type = InvalidOid;
        int trigger_depth = 0;
    };

    explicit OwnWrites(Oid type);
    OwnWrites(const OwnWrites&) = delete;
    OwnWrites& operator=(const OwnWrites&) = delete;
    ~OwnWrites();

private:
    Writer outer_;
};

}  // namespace acer
