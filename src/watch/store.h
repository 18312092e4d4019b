// A watch's options, which are items of its table's label (see rules/labels.h), and its row in
// acer.watch_states. Whoever writes either holds LockWatch(). Everything here may raise a server error.
#pragma once

#include <optional>
#include <string_view>

#include "rules/inference.h"
#include "rules/labels.h"
#include "watch/sampling.h"

extern "C" {
#include "datatype/timestamp.h"
#include "utils/array.h"
}

namespace acer {

struct Watch {
    Oid type;
    double threshold;
    InferenceOptions options;
    ArrayType* settings;       // name=value
    bool is_upgraded = false;  // release 0.1.0 inferred the rows that its table holds
};

struct WatchState {
    Oid type;
    const bytea* inputs = nullptr;  // what the table was last inferred from; null if that is not known
    Sampling sampling = Sampling::kNone;
    TimestampTz last_refresh = 0;  // 0 if there was none, and the next two mean nothing
    int64 last_microseconds = 0;
    bool last_recomputed = false;
    const char* last_error = nullptr;
    bool has_its_alerts = false;  // false for a watch that came in a dump without acer's own rows
    TimestampTz next_due = 0;     // when it needs a refresh even if no row changes; 0 if never
    const bytea* clock = nullptr;
    TransactionId writer = InvalidTransactionId;
};

// Keeps out other refreshes of the type, and acer.materialize, but not its readers nor VACUUM.
void LockWatch(Oid type);

// A method as a watch stores and shows it.
const char* NameOf(Method method);
std::optional<Method> MethodNamed(std::string_view name);

// The settings that a new watch keeps.
ArrayType* CurrentSettings();

namespace store {

// Null if the labels have none. Options that are not valid are an error.
const Watch* WatchIn(const Labels& labels);
// Watches, in order of their types.
List* Watches();
// Null if there is none.
const Watch* FindWatch(Oid type);
bool IsWatched(Oid type);
WatchState StateOf(Oid type);

// These three also take kDefinitionLock.
void Put(const Watch& watch);
void FinishUpgrade(Oid type);
void RemoveWatch(Oid type);

void Put(const WatchState& state);
void RemoveState(Oid type);
// For a restore that brings acer.alerts along.
void NoteAlertsRestored(Oid type);

}  // namespace store
}  // namespace acer
