#include "watch/refresh/deadlocks.h"

#include <algorithm>

#include "pg/runtime/guard.h"
#include "pg/runtime/subtransaction.h"
#include "rules/storage/relations.h"
#include "watch/storage/state.h"

extern "C" {
#include "access/xact.h"
#include "storage/proc.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"
}

namespace acer {
namespace {

constexpr int kMostTries = 5;
constexpr int kChecksPerDeadlockTimeout = 10;

// Held from the start of a refresh to its end, where LockWatch() is held until the commit.
constexpr const char* kTurn = "refreshing";

// While one is alive, each wait for a lock looks for a deadlock at once, and then from time to time.
class EagerDeadlockChecks {
public:
    EagerDeadlockChecks()
        : timeout_(DeadlockTimeout), logs_(log_lock_waits), is_outermost_(!get_timeout_active(Timer())) {
        if (is_outermost_) {
            const int period = std::max(1, timeout_ / kChecksPerDeadlockTimeout);
            pg::Call([&] {
                enable_timeout_every(Timer(), TimestampTzPlusMilliseconds(GetCurrentTimestamp(), period),
                                     period);
            });
        }
        DeadlockTimeout = 1;
        // Otherwise each check would be logged.
        log_lock_waits = false;
    }
    EagerDeadlockChecks(const EagerDeadlockChecks&) = delete;

    ~EagerDeadlockChecks() {
        if (is_outermost_) {
            disable_timeout(Timer(), false);
        }
        DeadlockTimeout = timeout_;
        log_lock_waits = logs_;
    }

private:
    static TimeoutId Timer() {
        static const TimeoutId kTimer = RegisterTimeout(USER_TIMEOUT, CheckDeadLockAlert);
        return kTimer;
    }

    int timeout_;
    bool logs_;
    bool is_outermost_;
};

// Of two refreshes of a type, the one that is under way should be the victim, since that frees the type.
// Otherwise a transaction that has truncated a source would lose its refresh to one that is only waiting for
// that transaction. So the wait for kTurn has no eager checks.
void RunInTurn(Oid type, const std::function<void()>& body) {
    const bool needs_turn = !pg::Call([&] { return HoldsWatch(type); });
    if (needs_turn) {
        {
            const EagerDeadlockChecks eager_checks;
            pg::Call([&] { LockOwnRelation(type, RowExclusiveLock); });
        }
        pg::Call([&] { LockName(type, kTurn); });
    }
    const EagerDeadlockChecks eager_checks;
    pg::Call([&] { LockWatch(type); });
    body();
    if (needs_turn) {
        pg::Call([&] { UnlockName(type, kTurn); });
    }
}

}  // namespace

bool RunAvoidingDeadlock(Oid type, const std::function<void()>& body) {
    for (int tries = 1;; ++tries) {
        const std::exception_ptr failure =
            pg::TryInSubtransaction(pg::OnSuccess::kCommit, [&] { RunInTurn(type, body); });
        if (failure == nullptr) {
            return true;
        }
        const int code = pg::ErrorCodeOf(failure);
        if (code == ERRCODE_T_R_DEADLOCK_DETECTED && tries == kMostTries) {
            return false;
        }
        const bool may_pass =
            code == ERRCODE_T_R_SERIALIZATION_FAILURE && !IsolationUsesXactSnapshot() && tries < kMostTries;
        if (code != ERRCODE_T_R_DEADLOCK_DETECTED && !may_pass) {
            std::rethrow_exception(failure);
        }
    }
}

}  // namespace acer
