#include "watch/store.h"

#include "rules/own_table.h"

extern "C" {
#include "utils/timestamp.h"
}

namespace acer {

void LockWatch(Oid type) {
    LockOwnRelation(type, RowExclusiveLock);
    LockName(type, "refresh");
}

namespace store {
namespace {

constexpr Table kWatches = {"stored_watches", 7, 1};
constexpr Table kStates = {"watch_states", 7, 1};
constexpr Path kWatchByType = {kWatches, "stored_watches_pkey", 1};
constexpr Path kStateByType = {kStates, "watch_states_pkey", 1};

Watch ToWatch(const Row& row) {
    const char* name = row.string(2);
    const auto* method = std::ranges::find(kMethodNames, std::string_view(name));
    if (method == kMethodNames.end()) {
        elog(ERROR, "watch has unknown method \"%s\"", name);
    }
    const InferenceOptions options{static_cast<Method>(method - kMethodNames.begin()),
                                   DatumGetFloat8(row.values[3]), DatumGetFloat8(row.values[4]),
                                   DatumGetUInt64(row.values[5])};
    return {row.relation(0), DatumGetFloat8(row.values[1]), options, DatumGetArrayTypePCopy(row.values[6])};
}

WatchState ToState(const Row& row) {
    return {.type = row.relation(0),
            .inputs = row.nulls[1] ? nullptr : DatumGetByteaPCopy(row.values[1]),
            .sampling = static_cast<Sampling>(DatumGetInt16(row.values[2])),
            .last_refresh = row.nulls[3] ? 0 : DatumGetTimestampTz(row.values[3]),
            .last_microseconds = row.nulls[4] ? 0 : DatumGetIntervalP(row.values[4])->time,
            .last_recomputed = DatumGetBool(row.values[5]),
            .last_error = row.nulls[6] ? nullptr : row.string(6),
            .writer = row.writer};
}

}  // namespace

List* Watches() {
    List* watches = Select({kWatches}, 0, nullptr, ToWatch);
    list_sort(watches, [](const ListCell* a, const ListCell* b) {
        return static_cast<Watch*>(lfirst(a))->type < static_cast<Watch*>(lfirst(b))->type ? -1 : 1;
    });
    return watches;
}

const Watch* FindWatch(Oid type) {
    return Find(kWatchByType, ObjectIdGetDatum(type), ToWatch);
}

WatchState StateOf(Oid type) {
    const WatchState* state = Find(kStateByType, ObjectIdGetDatum(type), ToState);
    return state != nullptr ? *state : WatchState{type};
}

void Put(const Watch& watch) {
    const InferenceOptions& options = watch.options;
    Replace(kWatchByType, ObjectIdGetDatum(watch.type),
            {{ObjectIdGetDatum(watch.type), Float8GetDatum(watch.threshold),
              CStringGetTextDatum(kMethodNames.begin()[static_cast<int>(options.method)]),
              Float8GetDatum(options.confidence), Float8GetDatum(options.width), UInt64GetDatum(options.seed),
              PointerGetDatum(watch.settings)}});
}

void Put(const WatchState& state) {
    const ::Interval duration{.time = state.last_microseconds, .day = 0, .month = 0};
    const bool never = state.last_refresh == 0;
    const bool failed = state.last_error != nullptr;
    Replace(kStateByType, ObjectIdGetDatum(state.type),
            {{ObjectIdGetDatum(state.type), PointerGetDatum(state.inputs),
              Int16GetDatum(static_cast<int16>(state.sampling)), TimestampTzGetDatum(state.last_refresh),
              PointerGetDatum(&duration), BoolGetDatum(state.last_recomputed),
              failed ? CStringGetTextDatum(state.last_error) : 0},
             {false, state.inputs == nullptr, false, never, never, never, !failed}});
}

void RemoveWatch(Oid type) {
    Delete(kWatchByType, ObjectIdGetDatum(type));
    Delete(kStateByType, ObjectIdGetDatum(type));
}

}  // namespace store
}  // namespace acer
