#include "watch/worker.h"

#include "pg/guard.h"
#include "pg/nodes.h"
#include "rules/own_table.h"
#include "watch/refresh.h"

extern "C" {
#include "access/xact.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/latch.h"
#include "storage/proc.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timeout.h"
#include "utils/varlena.h"

PGDLLEXPORT void acer_refresh_worker(Datum);
}

// Nothing here has a destructor, so it calls the server directly.
namespace acer {
namespace {

constexpr int kSecondsBeforeRestart = 5;

int refresh_interval = 1000;
char* refresh_databases = nullptr;

void SetLocally(const char* name, const char* value) {
    set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL, true, 0, false);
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
        // A watch that somebody holds waits for the next round.
        SetLocally("lock_timeout", "1s");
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

void RefreshType(Oid type) {
    const ErrorData* error = TryInTransaction([&] {
        LockWatch(type);
        if (const Watch* watch = store::FindWatch(type)) {
            pgstat_report_activity(STATE_RUNNING, psprintf("refreshing %s", QualifiedName(type)));
            RefreshRequest request = RefreshRequest::Of(*watch);
            request.is_routine = true;
            pg::Enter([&] { Refresh(request); });
        }
    });
    if (error != nullptr && error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE) {
        TryInTransaction([&] {
            LockWatch(type);
            if (RecordFailure(type, error->message)) {
                ereport(WARNING, errmsg("could not refresh %s: %s", QualifiedName(type), error->message));
            }
        });
    }
}

void RefreshAll() {
    MemoryContext round = CurrentMemoryContext;
    List* watches = NIL;
    const ErrorData* error = TryInTransaction([&] {
        MemoryContextSwitchTo(round);
        watches = OidIsValid(store::Schema(true)) ? store::Watches() : NIL;
    });
    if (error != nullptr) {
        ereport(WARNING, errmsg("could not list the watches: %s", error->message));
        return;
    }
    for (const Watch* watch : pg::Each<Watch>(watches)) {
        RefreshType(watch->type);
    }
}

[[noreturn]] void Work() {
    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    pqsignal(SIGTERM, die);
    BackgroundWorkerUnblockSignals();
    BackgroundWorkerInitializeConnection(MyBgworkerEntry->bgw_extra, nullptr, 0);
    SetConfigOption("default_transaction_isolation", "read committed", PGC_USERSET, PGC_S_OVERRIDE);
    SetConfigOption("default_transaction_read_only", "off", PGC_USERSET, PGC_S_OVERRIDE);
    MemoryContext round = AllocSetContextCreate(TopMemoryContext, "acer worker", ALLOCSET_DEFAULT_SIZES);
    for (;;) {
        // There is nothing to cancel between rounds.
        QueryCancelPending = false;
        CHECK_FOR_INTERRUPTS();
        if (ConfigReloadPending != 0) {
            ConfigReloadPending = 0;
            ProcessConfigFile(PGC_SIGHUP);
        }
        if (refresh_interval > 0) {
            MemoryContextSwitchTo(round);
            RefreshAll();
            MemoryContextSwitchTo(TopMemoryContext);
            MemoryContextReset(round);
        }
        pgstat_report_stat(true);
        pgstat_report_activity(STATE_IDLE, nullptr);
        WaitLatch(MyLatch, WL_LATCH_SET | WL_EXIT_ON_PM_DEATH | (refresh_interval > 0 ? WL_TIMEOUT : 0),
                  refresh_interval, PG_WAIT_EXTENSION);
        ResetLatch(MyLatch);
    }
}

}  // namespace

void RegisterRefreshWorkers() {
    DefineCustomIntVariable("acer.refresh_interval",
                            "Sets how long the background worker waits between rounds of refreshes.",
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
    for (const char* database : pg::Each<char>(databases)) {
        BackgroundWorker worker = {};
        snprintf(worker.bgw_name, sizeof(worker.bgw_name), "acer refresher for %s", database);
        strlcpy(worker.bgw_type, "acer refresher", sizeof(worker.bgw_type));
        strlcpy(worker.bgw_library_name, "$libdir/acer", sizeof(worker.bgw_library_name));
        strlcpy(worker.bgw_function_name, "acer_refresh_worker", sizeof(worker.bgw_function_name));
        strlcpy(worker.bgw_extra, database, sizeof(worker.bgw_extra));
        worker.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION;
        worker.bgw_start_time = BgWorkerStart_RecoveryFinished;
        worker.bgw_restart_time = kSecondsBeforeRestart;
        RegisterBackgroundWorker(&worker);
    }
}

}  // namespace acer

void acer_refresh_worker(Datum) {
    acer::Work();
}
