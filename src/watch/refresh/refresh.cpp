#include "watch/refresh/refresh.h"

#include "pg/runtime/guard.h"
#include "pg/runtime/subtransaction.h"
#include "rules/api/type_table.h"
#include "rules/storage/hypertables.h"
#include "rules/storage/owner_rights.h"
#include "watch/alerts/alerts.h"
#include "watch/changes/change_log.h"
#include "watch/changes/setup.h"
#include "watch/changes/triggers.h"
#include "watch/refresh/updater.h"
#include "watch/refresh/upgrade_allowance.h"
#include "watch/storage/queue.h"
#include "watch/storage/state.h"
#include "watch/storage/subscriber.h"
#include "watch/time/dropped_chunks.h"

extern "C" {
#include "access/table.h"
#include "access/xact.h"
#include "commands/async.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
}

namespace acer {
namespace {

// How many of the regions that errors hold up one refresh retries, the longest waiting first. The worker's
// routine refreshes retry fewer, since it has other watches to serve.
constexpr int kMostRetries = 1000;
constexpr int kMostRoutineRetries = 20;

// The snapshot is taken after all waits, so that older results never replace newer.
void BeginReading(const WatchState& state) {
    CommandCounterIncrement();
    PushCopiedSnapshot(GetTransactionSnapshot());
    if (TransactionIdIsNormal(state.writer) && !TransactionIdIsCurrentTransactionId(state.writer) &&
        XidInMVCCSnapshot(state.writer, GetActiveSnapshot())) {
        RaiseConcurrentUpdate(state.type);
    }
}

// A refresh makes its plans after it has taken its snapshot, and its locks do not keep out all compression.
// Under READ COMMITTED it starts again after this error.
void CheckChunksStayed(const Inputs& inputs) {
    for (const Inputs::Hypertable& hypertable : inputs.hypertables()) {
        CheckRowsStayed(hypertable.table);
    }
}

// Whether another transaction has written to the table, and has not yet ended.
bool IsBeingWritten(Oid table) {
    const bool is_free = ConditionalLockRelationOid(table, ShareLock);
    if (is_free) {
        UnlockRelationOid(table, ShareLock);
    }
    return !is_free;
}

bool IsEmpty(Oid table) {
    Relation relation = table_open(table, NoLock);
    const bool is_empty = RelationGetNumberOfBlocks(relation) == 0;
    table_close(relation, NoLock);
    return is_empty;
}

// A restore loads the watch before the tables, and makes each table's triggers after its rows. In parallel it
// keeps to that order only table by table, so the worker waits for the other tables too. Some tables never
// get triggers, so one that has its rows is not waited for. Release 0.1.0 made none for a rule that it always
// recomputed.
bool IsBeingRestored(const RefreshRequest& request, const WatchState& state, const Definition& definition) {
    if (state.last_refresh != 0 || request.recomputes) {
        return false;
    }
    const Locality& locality = definition.locality;
    const WatchTriggers triggers = WatchTriggers::Of(state.type);
    const bool may_have_none =
        request.watch.is_upgraded &&
        (!locality.obstacle.empty() || !std::ranges::all_of(locality.waits, &RuleWait::is_window));
    const auto awaits_rows = [&](Oid table) {
        return get_rel_relkind(table) == RELKIND_RELATION && triggers.On(table) == NIL &&
               (IsBeingWritten(table) || (!may_have_none && MayHaveTriggers(table) && IsEmpty(table)));
    };
    return triggers.On(state.type) == NIL ||
           (request.is_routine && (IsBeingWritten(store::OidOf("dumped_alerts")) ||
                                   IsBeingWritten(store::OidOf("dumped_quiet_events")) ||
                                   std::ranges::any_of(definition.inputs.tables(), awaits_rows)));
}

void CheckRestored(const RefreshRequest& request, const WatchState& state, const Definition& definition) {
    if (IsBeingRestored(request, state, definition)) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("the watch on \"%s\" is still being restored", get_rel_name(state.type)),
                errhint("If the restore is over, call acer.watch again."));
    }
    if (!state.has_its_alerts && request.old_threshold) {
        WarnOfMissingAlerts(state.type);
    }
}

// One refresh, as the type's owner, from the moment that it has its locks and its snapshot.
class Refresher {
public:
    Refresher(const RefreshRequest& request, const Definition& definition, const WatchState& state)
        : request_(request),
          definition_(definition),
          before_(state),
          state_(state),
          region_(definition.locality, state.sampling),
          clock_(definition.rules, definition.locality, request.watch, state.clock),
          // A horizon moves in the transaction that removes the rows, so it is read after the snapshot.
          horizons_(definition.locality),
          quiet_(definition.locality, definition.rules.ColumnsOf(state.type), horizons_.need_dates()) {}

    RefreshResult Run(TimestampTz start, bool has_lost_chunks) {
        ACER_ASSERT(definition_.locality.type == state_.type);
        if (has_lost_chunks) {
            region_.AddEverything();
        }
        TakeChanges();
        if (!region_.is_empty() && clock_.goes_by_events()) {
            updater().ReadClock(region_);
        }
        clock_.Advance(region_);
        if (watch_.has_early_events && !clock_.has_new_waits() && clock_.has_closed_first_windows()) {
            watch_.has_early_events = false;
            region_.AddEverything();
        }
        const RefreshResult result = Update();
        SaveState(start);
        FinishUpgrade();
        return result;
    }

private:
    queue::Line held_line() const { return {state_.type, queue::Line::kHeld}; }

    Updater& updater() {
        if (!updater_) {
            updater_.emplace(
                definition_, watch_,
                Thresholds{request_.old_threshold, watch_.threshold, allowance_ ? &*allowance_ : nullptr},
                clock_, horizons_, quiet_, state_.sampling, !request_.recomputes);
        }
        return *updater_;
    }

    void TakeChanges() {
        const bool is_upgraded = watch_.is_upgraded;
        definition_.inputs.AddChangesSince(request_.recomputes || is_upgraded ? nullptr : state_.inputs,
                                           definition_.rules, region_);
        Region noted(definition_.locality, Sampling::kNone);
        const ChangeVisitor add = [&](Oid source, std::span<ValueSet> columns) {
            (is_upgraded ? noted : region_).Add(source, columns);
        };
        ConsumeChanges(state_.type, region_.is_everything() && !is_upgraded ? nullptr : add);
        if (is_upgraded && MayBeInferred()) {
            allowance_.emplace(definition_.rules, watch_, state_.sampling != Sampling::kNone, noted);
        }
        quiet_.Place(region_);
    }

    // Whether the rules run without error. If not, the refresh goes on without an UpgradeAllowance, whose own
    // inference would fail and keep the watch stopped.
    bool MayBeInferred() const {
        const std::exception_ptr failure = pg::TryInSubtransaction(pg::OnSuccess::kRollBack, [&] {
            InferType(definition_.rules, state_.type, watch_.options, [](TupleTableSlot*) {});
        });
        if (failure != nullptr && !pg::MayBeCausedByData(failure)) {
            std::rethrow_exception(failure);
        }
        return failure == nullptr;
    }

    struct Retries {
        std::vector<Region> regions;
        int others = 0;  // that stay in the queue
    };

    Retries TakeHeld(double until) const {
        Retries retries;
        const std::function take = [&](std::string_view bytes) {
            retries.regions.emplace_back(definition_.locality, state_.sampling).Read(bytes);
        };
        retries.others = pg::Call([&] {
            queue::Take(held_line(), -INFINITY, until, take,
                        request_.is_routine ? kMostRoutineRetries : kMostRetries);
            return queue::Count(held_line());
        });
        return retries;
    }

    RefreshResult Update() {
        Retries retries;
        if (region_.is_everything()) {
            pg::Call([&] { queue::Clear(state_.type); });
        } else if (state_.last_error != nullptr) {
            retries = TakeHeld(request_.is_routine ? static_cast<double>(GetCurrentTimestamp()) : INFINITY);
        }
        has_worked_ = !region_.is_empty() || !retries.regions.empty();
        if (has_worked_) {
            updater().Update(region_, retries.regions, retries.others);
        }
        // If all the retried regions succeeded, the others in the queue probably will too.
        while (!retries.regions.empty() && retries.others > 0 && !updater().holdup()) {
            retries = TakeHeld(INFINITY);
            updater().Update(Region(definition_.locality, state_.sampling), retries.regions, retries.others);
        }
        state_.last_error = retries.others > 0 ? state_.last_error : nullptr;
        state_.last_recomputed = false;
        if (!has_worked_) {
            return {};
        }
        state_.sampling = updater().sampling();
        state_.last_recomputed = updater().has_recomputed();
        state_.last_error = state_.last_recomputed ? nullptr : state_.last_error;
        if (const std::optional<Updater::Holdup>& holdup = updater().holdup()) {
            pg::Call([&] { Report(*holdup); });
        }
        return {updater().Finish(), updater().events()};
    }

    // May raise a server error.
    void Report(const Updater::Holdup& holdup) {
        state_.last_error = pstrdup(holdup.message.c_str());
        if (!request_.is_routine || before_.last_error == nullptr || holdup.message != before_.last_error) {
            ereport(
                WARNING,
                errmsg("could not refresh some events of \"%s\": %s", get_rel_name(state_.type),
                       state_.last_error),
                errdetail("They include those where %s.", holdup.events.c_str()),
                errhint("The others are refreshed. These wait until their rows or the rules are mended."));
        }
    }

    void SaveState(TimestampTz start) {
        state_.inputs = request_.is_one_off ? nullptr : definition_.inputs.Save();
        state_.clock = clock_.Save();
        state_.next_due = clock_.NextDue();
        pg::Call([&] {
            if (const std::optional<double> retry =
                    state_.last_error != nullptr ? queue::FirstDue(held_line(), -INFINITY) : std::nullopt) {
                const auto time = static_cast<TimestampTz>(*retry) + 1;
                state_.next_due = state_.next_due != 0 ? std::min(state_.next_due, time) : time;
            }
            const bool is_idle = !has_worked_ &&
                                 (state_.last_error == nullptr) == (before_.last_error == nullptr) &&
                                 state_.next_due == before_.next_due && state_.inputs != nullptr &&
                                 VARSIZE(state_.inputs) == VARSIZE(before_.inputs);
            state_.last_refresh = start;
            state_.last_microseconds = GetCurrentTimestamp() - start;
            state_.has_its_alerts = true;
            if (!is_idle || !request_.is_routine) {
                store::Put(state_);
            }
        });
        if (!request_.is_routine && state_.next_due != before_.next_due) {
            RequestRefresh(state_.type);
        }
    }

    // The triggers come last, since changing them holds up writers until the commit.
    void FinishUpgrade() {
        if (!request_.watch.is_upgraded && !request_.watch.has_early_events) {
            return;
        }
        const bool has_early_events =
            (watch_.is_upgraded || watch_.has_early_events) && !clock_.has_closed_first_windows();
        if (request_.watch.is_upgraded || !has_early_events) {
            pg::Call([&] { store::FinishUpgrade(state_.type, has_early_events); });
        }
        if (allowance_) {
            pg::Call([&] { allowance_->Close(); });
        }
        if (request_.watch.is_upgraded) {
            LockDefinition(state_.type);
            SyncTriggers(definition_.locality);
        }
    }

    const RefreshRequest& request_;
    Watch watch_ = request_.watch;
    const Definition& definition_;
    const WatchState& before_;
    WatchState state_;
    Region region_;
    Clock clock_;
    Horizons horizons_;
    QuietEvents quiet_;
    std::optional<UpgradeAllowance> allowance_;
    std::optional<Updater> updater_;
    bool has_worked_ = false;
};

// Leaves the table to the subscription. Without saved inputs, the first refresh after that infers everything.
void StandBy(WatchState state, const char* subscription) {
    ConsumeChanges(state.type, nullptr);
    pg::Call([&] {
        const char* reason =
            psprintf("not refreshed while subscription \"%s\" fills the table", subscription);
        if (state.inputs != nullptr || state.last_error == nullptr || strcmp(state.last_error, reason) != 0) {
            ereport(NOTICE, errmsg("\"%s\" is %s", get_rel_name(state.type), reason));
            state.inputs = nullptr;
            state.last_error = reason;
            state.has_its_alerts = true;
            state.next_due = 0;
            store::Put(state);
        }
    });
}

RefreshResult RefreshAsOwner(const RefreshRequest& request) {
    const TimestampTz start = GetCurrentTimestamp();
    const WatchState state = pg::Call([&] { return store::StateOf(request.watch.type); });
    const std::shared_ptr<const Definition> definition = Definition::Of(request.watch);
    pg::Call([&] { CheckRestored(request, state, *definition); });
    const bool has_lost_chunks = FollowDroppedChunks(*definition);
    pg::Call([&] { BeginReading(state); });
    RefreshResult result;
    if (const char* subscription = pg::Call([&] { return SubscriptionFilling(state.type); })) {
        StandBy(state, subscription);
    } else {
        result = Refresher(request, *definition, state).Run(start, has_lost_chunks);
        pg::Call([&] { CheckChunksStayed(definition->inputs); });
    }
    pg::Call(PopActiveSnapshot);
    return result;
}

}  // namespace

RefreshResult Refresh(const RefreshRequest& request) {
    const Oid type = request.watch.type;
    MemoryContext memory = pg::Call(
        [] { return AllocSetContextCreate(CurrentMemoryContext, "acer refresh", ALLOCSET_DEFAULT_SIZES); });
    MemoryContext caller_memory = MemoryContextSwitchTo(memory);
    const Caller caller = pg::Call([&] { return BecomeOwnerOf(type); });
    pg::Call([&] {
        ApplySettings(request.watch.settings);
        EnableCompressedScans();
    });
    const RefreshResult result = RefreshAsOwner(request);
    pg::Call([&] {
        RestoreCaller(caller);
        if (result.alerts > 0) {
            Async_Notify("acer", DatumGetCString(DirectFunctionCall1(regclassout, ObjectIdGetDatum(type))));
        }
    });
    MemoryContextSwitchTo(caller_memory);
    MemoryContextDelete(memory);
    return result;
}

bool RecordFailure(Oid type, const char* message) {
    WatchState state = store::StateOf(type);
    if (!store::IsWatched(type) || (state.last_error != nullptr && strcmp(state.last_error, message) == 0)) {
        return false;
    }
    state.last_error = message;
    store::Put(state);
    return true;
}

}  // namespace acer
