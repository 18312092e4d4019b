#include "watch/api/functions.h"

#include "pg/runtime/arguments.h"
#include "pg/runtime/subtransaction.h"
#include "pg/trees/nodes.h"
#include "rules/api/rule_listing.h"
#include "rules/api/type_hooks.h"
#include "rules/storage/relations.h"
#include "watch/alerts/alerts.h"
#include "watch/api/options.h"
#include "watch/changes/change_log.h"
#include "watch/changes/indexes.h"
#include "watch/changes/inputs.h"
#include "watch/changes/setup.h"
#include "watch/changes/triggers.h"
#include "watch/refresh/deadlocks.h"
#include "watch/refresh/refresh.h"
#include "watch/storage/change_table.h"
#include "watch/storage/known_chunks.h"
#include "watch/storage/queue.h"
#include "watch/storage/quiet_table.h"
#include "watch/storage/state.h"

namespace acer {
namespace {

void ForgetRefreshes(Oid type) {
    store::RemoveState(type);
    change_table::Clear(type);
    queue::Clear(type);
    known_chunks::Forget(type);
    quiet::Forget(type);
}

// acer.materialize on a watched type is a recompute, whose crossings give alerts like any others.
std::optional<int64> MaterializeWatched(Oid type, const InferenceOptions& options) {
    const Watch* watch = pg::Call([&] { return store::FindWatch(type); });
    if (watch == nullptr) {
        return std::nullopt;
    }
    pg::Call([&] { LockWatch(type); });
    RefreshRequest request = RefreshRequest::Of(*watch);
    request.watch.options = options;
    request.recomputes = request.is_one_off = true;
    return Refresh(request).events;
}

// Returns the number of alerts.
int64 RefreshAvoidingDeadlock(Oid type, bool must_exist) {
    int64 alerts = 0;
    const bool is_done = RunAvoidingDeadlock(type, [&] {
        if (const Watch* watch =
                pg::Call([&] { return must_exist ? &ExistingWatch(type) : store::FindWatch(type); })) {
            alerts = Refresh(RefreshRequest::Of(*watch)).alerts;
        }
    });
    if (!is_done) {
        pg::Call([&] {
            ereport(WARNING, errmsg("left \"%s\" for the next refresh", get_rel_name(type)),
                    errdetail("It would deadlock with another transaction, which is waiting for this one."),
                    errhint("Nothing is lost. Refresh it again after the commit."));
        });
    }
    return alerts;
}

int64 RefreshOwnWatches() {
    int64 alerts = 0;
    bool has_any_succeeded = false;
    std::vector<std::pair<Oid, std::exception_ptr>> failures;
    for (const Watch* watch : Each<Watch>(pg::Call(store::Watches))) {
        const auto is_own = [&] {
            return pg::Call([&] {
                return RelationExists(watch->type) && has_privs_of_role(GetUserId(), OwnerOf(watch->type));
            });
        };
        if (!is_own()) {
            continue;
        }
        // RunAvoidingDeadlock() rolls back what fails.
        try {
            alerts += RefreshAvoidingDeadlock(watch->type, false);
            has_any_succeeded = true;
        } catch (...) {
            pg::MessageOf(std::current_exception());  // throws a cancel or a timeout again
            if (is_own()) {
                failures.emplace_back(watch->type, std::current_exception());
            }
        }
    }
    // With no work to keep, the caller is better served by the error.
    if (!has_any_succeeded && !failures.empty()) {
        std::rethrow_exception(failures.back().second);
    }
    for (const auto& failure : failures) {
        const Oid type = failure.first;
        const std::string message = pg::MessageOf(failure.second);
        pg::Call([&] {
            ereport(WARNING, errmsg("could not refresh \"%s\": %s", get_rel_name(type), message.c_str()));
        });
        if (pg::ErrorCodeOf(failure.second) != ERRCODE_LOCK_NOT_AVAILABLE) {
            RunAvoidingDeadlock(type, [&] { pg::Call([&] { RecordFailure(type, message.c_str()); }); });
        }
    }
    return alerts;
}

void StartWatching(FunctionCallInfo fcinfo) {
    const Oid type = DatumGetObjectId(RequiredArgument(fcinfo, 0, "event_type"));
    pg::Call([&] { LockWatch(type); });
    LockDefinition(type);
    const RuleSet rules = RuleSet::Load({type});
    CheckEventType(rules, type);
    RefreshRequest request{ReadWatchOptions(type, fcinfo), std::nullopt, true};
    if (const Watch* old = pg::Call([&] { return store::FindWatch(type); })) {
        request.old_threshold = old->threshold;
        request.watch.is_upgraded = old->is_upgraded;
        request.watch.has_early_events = old->has_early_events;
        request.watch.horizons = old->horizons;
        request.watch.options.seed = PG_ARGISNULL(5) ? old->options.seed : request.watch.options.seed;
    } else {
        pg::Call([&] { quiet::Forget(type); });
    }
    pg::Call([&] { store::Put(request.watch); });
    SetUpWatch(rules, type);
    Refresh(request);
    RequestRefresh(type);
}

std::string HowRefreshed(const RuleSet& rules, const Rule& rule) {
    const Locality locality = Locality::Of(rules, rule.produces);
    if (!pg::Call([&] { return store::IsWatched(rule.produces); })) {
        return locality.Describe(locality.obstacle, Sampling::kNone);
    }
    return locality.Describe(Inputs(locality).obstacle(),
                             pg::Call([&] { return store::StateOf(rule.produces).sampling; }));
}

}  // namespace

void InstallTypeHooks() {
    type_hooks = {.rules_changed = FollowRules,
                  .dropped =
                      [](Oid relation) {
                          ForgetRefreshes(relation);
                          ForgetAlerts(relation);
                      },
                  .materialize = MaterializeWatched};
}

ACER_FUNCTION(acer_watch) {
    PreventCommandIfReadOnly("acer.watch()");
    pg::Enter([&] { StartWatching(fcinfo); });
    PG_RETURN_VOID();
}

ACER_FUNCTION(acer_unwatch) {
    PreventCommandIfReadOnly("acer.unwatch()");
    pg::Enter([&] {
        const Oid type = DatumGetObjectId(RequiredArgument(fcinfo, 0, "event_type"));
        pg::Call([&] {
            LockWatch(type);
            ExistingWatch(type);
        });
        LockDefinition(type);
        // This waits for the writers, so none logs a change afterwards.
        DropTriggers(type);
        DropTypeIndex(type);
        pg::Call([&] {
            store::RemoveWatch(type);
            ForgetRefreshes(type);
        });
    });
    PG_RETURN_VOID();
}

ACER_FUNCTION(acer_refresh) {
    PreventCommandIfReadOnly("acer.refresh()");
    PG_RETURN_INT64(pg::Enter([&] {
        return PG_ARGISNULL(0) ? RefreshOwnWatches() : RefreshAvoidingDeadlock(PG_GETARG_OID(0), true);
    }));
}

ACER_FUNCTION(acer_how_refreshed) {
    return DescribeRule(fcinfo, HowRefreshed);
}

}  // namespace acer
