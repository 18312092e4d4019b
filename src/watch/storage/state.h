// What one refresh leaves for the next, in acer.watch_states, and the lock that a writer of that row must
// hold. Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"
#include "watch/locality/sampling.h"

extern "C" {
#include "datatype/timestamp.h"
}

namespace acer {

struct WatchState {
    Oid type;
    const bytea* inputs = nullptr;  // what the table was last inferred from; null if that is not known
    Sampling sampling = Sampling::kNone;
    TimestampTz last_refresh = 0;  // 0 if there was none, and the next two mean nothing
    int64 last_microseconds = 0;
    bool last_recomputed = false;
    const char* last_error = nullptr;
    bool has_its_alerts = false;   // false for a watch that came in a dump without acer's own rows
    TimestampTz next_due = 0;      // when it needs a refresh even if no row changes; 0 if never
    const bytea* clock = nullptr;  // see Clock::Save()
    TransactionId writer = InvalidTransactionId;
};

// Keeps out other refreshes of the type, and acer.materialize, but not its readers nor VACUUM.
void LockWatch(Oid type);
bool HoldsWatch(Oid type);

namespace store {

WatchState StateOf(Oid type);
void Put(const WatchState& state);
void RemoveState(Oid type);
// For a restore that brings acer.alerts along.
void NoteAlertsRestored(Oid type);

}  // namespace store
}  // namespace acer
