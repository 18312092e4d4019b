// The rows of the tables in sql/install/60_watches.sql that describe watches. Whoever writes one holds
// LockWatch(). Everything here may raise a server error.
#pragma once

#include "rules/inference.h"

extern "C" {
#include "datatype/timestamp.h"
#include "utils/array.h"
}

namespace acer {

struct Watch {
    Oid type;
    double threshold;
    InferenceOptions options;
    ArrayType* settings;  // name=value
};

struct WatchState {
    Oid type;
    const bytea* inputs = nullptr;  // what the table was last inferred from; null if that is not known
    Sampling sampling = Sampling::kNone;
    TimestampTz last_refresh = 0;  // 0 if there was none, and the next two mean nothing
    int64 last_microseconds = 0;
    bool last_recomputed = false;
    const char* last_error = nullptr;
    TransactionId writer = InvalidTransactionId;
};

// Keeps out other refreshes of the type, and acer.materialize, but not its readers nor VACUUM.
void LockWatch(Oid type);

namespace store {

// Watches, in order of their types.
List* Watches();
// Null if there is none.
const Watch* FindWatch(Oid type);
WatchState StateOf(Oid type);

void Put(const Watch& watch);
void Put(const WatchState& state);
// With its state.
void RemoveWatch(Oid type);

}  // namespace store
}  // namespace acer
