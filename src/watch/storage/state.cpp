#include "watch/storage/state.h"

#include "rules/storage/own_table.h"

extern "C" {
#include "utils/timestamp.h"
}

namespace acer {
namespace {

constexpr const char* kWatchLock = "refresh";

}  // namespace

void LockWatch(Oid type) {
    LockOwnRelation(type, RowExclusiveLock);
    LockName(type, kWatchLock);
}

bool HoldsWatch(Oid type) {
    return HoldsName(type, kWatchLock);
}

namespace store {
namespace {

constexpr Table kStates = {"watch_states", 10, 1};
constexpr Path kStateByType = {kStates, "watch_states_pkey", 1};

WatchState ToState(const Row& row) {
    return {.type = row.relation(0),
            .inputs = row.nulls[1] ? nullptr : DatumGetByteaPCopy(row.values[1]),
            .sampling = static_cast<Sampling>(DatumGetInt16(row.values[2])),
            .last_refresh = row.nulls[3] ? 0 : DatumGetTimestampTz(row.values[3]),
            .last_microseconds = row.nulls[4] ? 0 : DatumGetIntervalP(row.values[4])->time,
            .last_recomputed = DatumGetBool(row.values[5]),
            .last_error = row.nulls[6] ? nullptr : row.string(6),
            .has_its_alerts = DatumGetBool(row.values[7]),
            .next_due = row.nulls[8] ? 0 : DatumGetTimestampTz(row.values[8]),
            .clock = row.nulls[9] ? nullptr : DatumGetByteaPCopy(row.values[9]),
            .writer = row.writer};
}

}  // namespace

WatchState StateOf(Oid type) {
    const WatchState* state = Find(kStateByType, ObjectIdGetDatum(type), ToState);
    return state != nullptr ? *state : WatchState{type};
}

void Put(const WatchState& state) {
    const ::Interval duration{.time = state.last_microseconds, .day = 0, .month = 0};
    const bool never = state.last_refresh == 0;
    const bool failed = state.last_error != nullptr;
    Replace(kStateByType, ObjectIdGetDatum(state.type),
            {{ObjectIdGetDatum(state.type), PointerGetDatum(state.inputs),
              Int16GetDatum(static_cast<int16>(state.sampling)), TimestampTzGetDatum(state.last_refresh),
              PointerGetDatum(&duration), BoolGetDatum(state.last_recomputed),
              failed ? CStringGetTextDatum(state.last_error) : 0, BoolGetDatum(state.has_its_alerts),
              TimestampTzGetDatum(state.next_due), PointerGetDatum(state.clock)},
             {false, state.inputs == nullptr, false, never, never, never, !failed, false, state.next_due == 0,
              state.clock == nullptr}});
}

void RemoveState(Oid type) {
    Delete(kStateByType, ObjectIdGetDatum(type));
}

void NoteAlertsRestored(Oid type) {
    LockWatch(type);
    WatchState state = StateOf(type);
    state.has_its_alerts = true;
    Put(state);
}

}  // namespace store
}  // namespace acer
