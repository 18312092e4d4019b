#include "watch/api/worker.h"

#include <ctime>

#include "pg/runtime/guard.h"
#include "pg/trees/nodes.h"
#include "rules/storage/own_table.h"
#include "watch/api/schedule.h"
#include "watch/api/survey.h"
#include "watch/refresh/deadlocks.h"
#include "watch/refresh/refresh.h"
#include "watch/storage/mailbox.h"
#include "watch/storage/state.h"

extern "C" {
#include "access/xact.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/latch.h"
#include "storage/proc.h"
#include "storage/sinval.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"
#include "utils/varlena.h"

PGDLLEXPORT void acer_refresh_worker(Datum);
}

// No object with a destructor is alive here outside pg::Enter(), so the rest calls the server directly.
namespace acer {
namespace {

using namespace std::chrono_literals;
using Outcome = Schedule::Outcome;
using Time = Schedule::Time;

constexpr int kSecondsBeforeRestart = 5;
// Whoever holds a watch is refreshing it already, or has just committed.
constexpr Time kPatienceForWatch = 1ms;
// However often commits ask for surveys, those take a small share of the time.
constexpr int kRestForSurvey = 9;
// Before a shorter sleep, the statistics are sent only as often as a backend's are.
constexpr Time kLongSleep = 100ms;

int refresh_interval = 1000;
char* refresh_databases = nullptr;

Time Interval() {
    return std::chrono::milliseconds(refresh_interval);
}

Time Now() {
    return std::chrono::duration_cast<Time>(std::chrono::steady_clock::now().time_since_epoch());
}

Time ProcessorTime() {
    return Time(1s) * std::clock() / CLOCKS_PER_SEC;
}

// Converts to the schedule's steady clock, clamped to a day either way so that an infinite time does not
// overflow. If the wall clock is reset, the next survey converts the time again.
Time FromWallClock(TimestampTz time) {
    const TimestampTz now = GetCurrentTimestamp();
    return Now() + Time(std::clamp(time, now - USECS_PER_DAY, now + USECS_PER_DAY) - now);
}

long Milliseconds(Time time) {
    return std::chrono::ceil<std::chrono::milliseconds>(time).count();
}

void WaitForLocks(Time patience) {
    set_config_option("lock_timeout", psprintf("%ld", Milliseconds(patience)), PGC_USERSET, PGC_S_SESSION,
                      GUC_ACTION_LOCAL, true, 0, false);
}

// Runs `body` in a transaction. If that fails, returns the error, in CurrentMemoryContext.
template <typename Body>
ErrorData* TryInTransaction(Body body) {
    MemoryContext caller = CurrentMemoryContext;
    ErrorData* volatile error = nullptr;
    PG_TRY();
    {
        SetCurrentStatementStartTimestamp();
        StartTransactionCommand();
        PushActiveSnapshot(GetTransactionSnapshot());
        if (StatementTimeout > 0) {
            enable_timeout_after(STATEMENT_TIMEOUT, StatementTimeout);
        }
        body();
        disable_timeout(STATEMENT_TIMEOUT, false);
        PopActiveSnapshot();
        CommitTransactionCommand();
    }
    PG_CATCH();
    {
        HOLD_INTERRUPTS();
        disable_all_timeouts(false);
        QueryCancelPending = false;
        MemoryContextSwitchTo(caller);
        error = CopyErrorData();
        AbortOutOfAnyTransaction();
        FlushErrorState();
        RESUME_INTERRUPTS();
    }
    PG_END_TRY();
    MemoryContextSwitchTo(caller);
    return error;
}

Outcome RefreshIfFree(Oid type, Time patience) {
    Outcome outcome = Outcome::kNotWatched;
    const auto refresh = [&] {
        const Watch* watch = pg::Call([&] {
            WaitForLocks(patience);
            pgstat_report_activity(STATE_RUNNING, psprintf("refreshing %s", QualifiedName(type)));
            return store::FindWatch(type);
        });
        if (watch != nullptr) {
            RefreshRequest request = RefreshRequest::Of(*watch);
            request.is_routine = true;
            Refresh(request);
            outcome = Outcome::kRefreshed;
        }
    };
    WaitForLocks(kPatienceForWatch);
    return pg::Enter([&] { return RunAvoidingDeadlock(type, refresh); }) ? outcome : Outcome::kBlocked;
}

void ReportFailure(Oid type, const char* message) {
    TryInTransaction([&] {
        WaitForLocks(kPatienceForWatch);
        LockWatch(type);
        if (RecordFailure(type, message)) {
            ereport(WARNING, errmsg("could not refresh %s: %s", QualifiedName(type), message));
        }
    });
}

Schedule::Attempt AttemptRefresh(Oid type, Time patience) {
    Schedule::Attempt attempt{.start = Now()};
    const Time processor_before = ProcessorTime();
    mailbox::TurnTo(type);
    const ErrorData* error = TryInTransaction([&] {
        const bool exists = RelationExists(type) && OidIsValid(store::Schema(true));
        attempt.outcome = exists ? RefreshIfFree(type, patience) : Outcome::kNotWatched;
        if (attempt.outcome != Outcome::kRefreshed) {
            return;
        }
        const WatchState state = store::StateOf(type);
        attempt.recomputed = state.last_recomputed;
        attempt.next_due = state.next_due != 0 ? FromWallClock(state.next_due) : Schedule::kNever;
    });
    mailbox::TurnTo(InvalidOid);
    if (error != nullptr) {
        const bool is_blocked = error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE;
        attempt.outcome = is_blocked ? Outcome::kBlocked : Outcome::kFailed;
        if (!is_blocked) {
            ReportFailure(type, error->message);
        }
    }
    attempt.processor_time = ProcessorTime() - processor_before;
    attempt.end = Now();
    return attempt;
}

class Worker {
public:
    // Does the one thing that is most pressing, and returns when there will be another.
    Time Step() {
        schedule_.set_interval(Interval());
        if (Now() >= NextSurvey()) {
            TakeSurvey();
        }
        const Schedule::Turn turn = pg::Enter([&] {
            const Time now = Now();
            for (const Oid type : mailbox::News()) {
                schedule_.NoteChange(type, now);
            }
            return schedule_.Next(now);
        });
        if (!turn.type) {
            return std::min(turn.not_before, NextSurvey());
        }
        const Schedule::Attempt attempt = AttemptRefresh(*turn.type, turn.patience);
        pg::Enter([&] { schedule_.Record(*turn.type, attempt); });
        return attempt.end;
    }

private:
    Time NextSurvey() const {
        if (!surveyed_) {
            return {};
        }
        return *surveyed_ + (mailbox::HasSurvey() ? std::min(survey_rest_, Interval()) : Interval());
    }

    void TakeSurvey() {
        const Time processor_before = ProcessorTime();
        mailbox::TakeSurvey();
        const ErrorData* error = TryInTransaction([&] {
            WaitForLocks(1s);
            pg::Enter([&] { Note(survey_.Take()); });
        });
        if (error != nullptr) {
            ereport(WARNING, errmsg("could not list the watches: %s", error->message));
        }
        surveyed_ = Now();
        survey_rest_ = kRestForSurvey * (ProcessorTime() - processor_before);
    }

    void Note(const Survey::Findings& findings) {
        const Time now = Now();
        for (const Oid type : findings.changed) {
            schedule_.NoteChange(type, now);
        }
        for (const Oid type : findings.doubted) {
            schedule_.NoteDoubt(type, now);
        }
        for (const auto& [type, due] : findings.due) {
            schedule_.NoteDue(type, FromWallClock(due));
        }
    }

    Schedule schedule_;
    Survey survey_;
    std::optional<Time> surveyed_;
    Time survey_rest_ = {};
};

void HandleSignals() {
    // There is nothing to cancel between refreshes.
    QueryCancelPending = false;
    CHECK_FOR_INTERRUPTS();
    if (ConfigReloadPending != 0) {
        ConfigReloadPending = 0;
        ProcessConfigFile(PGC_SIGHUP);
    }
    // A process that falls behind with invalidation messages must forget all that it knows of the catalogs.
    if (catchupInterruptPending != 0) {
        ProcessCatchupInterrupt();
    }
}

// Returns early if the latch is set.
void SleepUntil(Time time) {
    const Time span = time - Now();
    if (span <= 0s) {
        pgstat_report_stat(false);
        return;
    }
    pgstat_report_stat(span >= kLongSleep);
    pgstat_report_activity(STATE_IDLE, nullptr);
    const bool is_timed = time != Schedule::kNever;
    WaitLatch(MyLatch, WL_LATCH_SET | WL_EXIT_ON_PM_DEATH | (is_timed ? WL_TIMEOUT : 0),
              is_timed ? Milliseconds(span) : 0, PG_WAIT_EXTENSION);
}

// A wait for a lock resets the latch, so it cannot be relied on for what came during a transaction.
bool HasSignal() {
    return ConfigReloadPending != 0 || catchupInterruptPending != 0;
}

[[noreturn]] void Work(int number) {
    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    pqsignal(SIGTERM, die);
    BackgroundWorkerUnblockSignals();
    BackgroundWorkerInitializeConnection(MyBgworkerEntry->bgw_extra, nullptr, 0);
    SetConfigOption("default_transaction_isolation", "read committed", PGC_USERSET, PGC_S_OVERRIDE);
    SetConfigOption("default_transaction_read_only", "off", PGC_USERSET, PGC_S_OVERRIDE);
    mailbox::Open(number);
    static Worker worker;
    MemoryContext step = AllocSetContextCreate(TopMemoryContext, "acer worker", ALLOCSET_DEFAULT_SIZES);
    for (;;) {
        ResetLatch(MyLatch);
        HandleSignals();
        MemoryContextSwitchTo(step);
        const Time next = refresh_interval > 0 ? worker.Step() : Schedule::kNever;
        MemoryContextSwitchTo(TopMemoryContext);
        MemoryContextReset(step);
        if (!HasSignal()) {
            SleepUntil(next);
        }
    }
}

}  // namespace

void RegisterRefreshWorkers() {
    DefineCustomIntVariable("acer.refresh_interval",
                            "Sets how often the background worker looks for changes that do not wake it.",
                            "0 pauses it.", &refresh_interval, refresh_interval, 0, INT_MAX, PGC_SIGHUP,
                            GUC_UNIT_MS, nullptr, nullptr, nullptr);
    // Only a preloaded library can have a setting that needs a restart.
    const bool is_preloaded = process_shared_preload_libraries_in_progress;
    DefineCustomStringVariable(
        "acer.refresh_databases", "Lists the databases whose watches a background worker refreshes.",
        "It needs acer in shared_preload_libraries.", &refresh_databases, "",
        is_preloaded ? PGC_POSTMASTER : PGC_SIGHUP, GUC_LIST_INPUT, nullptr, nullptr, nullptr);
    List* databases = NIL;
    if (is_preloaded && !IsBinaryUpgrade && !SplitGUCList(pstrdup(refresh_databases), ',', &databases)) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("acer.refresh_databases must be a list of names"));
    }
    if (databases != NIL) {
        mailbox::Reserve(list_length(databases));
    }
    int number = 0;
    for (const char* database : Each<char>(databases)) {
        BackgroundWorker worker = {};
        snprintf(worker.bgw_name, sizeof(worker.bgw_name), "acer refresher for %s", database);
        strlcpy(worker.bgw_type, "acer refresher", sizeof(worker.bgw_type));
        strlcpy(worker.bgw_library_name, "$libdir/acer", sizeof(worker.bgw_library_name));
        strlcpy(worker.bgw_function_name, "acer_refresh_worker", sizeof(worker.bgw_function_name));
        strlcpy(worker.bgw_extra, database, sizeof(worker.bgw_extra));
        worker.bgw_main_arg = Int32GetDatum(number++);
        worker.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION;
        worker.bgw_start_time = BgWorkerStart_RecoveryFinished;
        worker.bgw_restart_time = kSecondsBeforeRestart;
        RegisterBackgroundWorker(&worker);
    }
}

}  // namespace acer

void acer_refresh_worker(Datum number) {
    acer::Work(DatumGetInt32(number));
}
