#include "watch/watching.h"

#include "pg/arguments.h"
#include "pg/nodes.h"
#include "pg/subtransaction.h"
#include "rules/owner_rights.h"
#include "rules/relations.h"
#include "rules/rule_listing.h"
#include "rules/type_hooks.h"
#include "watch/alerts.h"
#include "watch/change_log.h"
#include "watch/fitting.h"
#include "watch/indexes.h"
#include "watch/inputs.h"
#include "watch/refresh.h"
#include "watch/triggers.h"

extern "C" {
#include "funcapi.h"
#include "miscadmin.h"
}

namespace acer {
namespace {

using pg::Each;

void ForgetRefreshes(Oid type) {
    store::RemoveState(type);
    ForgetChanges(type);
}

// Its crossings are alerts like any others.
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

const Watch& LockExistingWatch(Oid type) {
    return *pg::Call([&] {
        LockWatch(type);
        const Watch* watch = store::FindWatch(type);
        if (watch == nullptr) {
            ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                    errmsg("\"%s\" is not watched", get_rel_name(type)),
                    errhint("The view acer.watches lists the types that are."));
        }
        return watch;
    });
}

// Locks them all first: once it has alerts, other refreshes may be waiting for this one.
List* LockOwnWatches() {
    List* own = NIL;
    for (const Watch* listed : Each<Watch>(store::Watches())) {
        if (!has_privs_of_role(GetUserId(), OwnerOf(listed->type))) {
            continue;
        }
        LockWatch(listed->type);
        if (const Watch* watch = store::FindWatch(listed->type)) {
            own = lappend(own, pg::As(watch));
        }
    }
    return own;
}

int64 RefreshOwnWatches() {
    const List* watches = pg::Call(LockOwnWatches);
    int64 alerts = 0;
    int failures = 0;
    for (const Watch* watch : Each<Watch>(watches)) {
        const std::exception_ptr failure = pg::TryInSubtransaction(
            pg::OnSuccess::kCommit, [&] { alerts += Refresh(RefreshRequest::Of(*watch)).alerts; });
        if (failure == nullptr) {
            continue;
        }
        const std::string message = pg::MessageOf(failure);
        // With no work to keep, the caller is better served by the error.
        if (++failures == list_length(watches)) {
            std::rethrow_exception(failure);
        }
        pg::Call([&] {
            ereport(WARNING,
                    errmsg("could not refresh \"%s\": %s", get_rel_name(watch->type), message.c_str()));
            RecordFailure(watch->type, message.c_str());
        });
    }
    return alerts;
}

void StartWatching(FunctionCallInfo fcinfo) {
    const Oid type = DatumGetObjectId(RequiredArgument(fcinfo, 0, "event_type"));
    const double threshold = DatumGetFloat8(RequiredArgument(fcinfo, 1, "threshold"));
    if (!(threshold > 0 && threshold <= 1)) {
        throw Error(sqlstate::kInvalidParameterValue, "threshold must be greater than 0 and at most 1");
    }
    RefreshRequest request{
        {type, threshold, InferenceOptions::Read(fcinfo, 2), pg::Call(CurrentSettings)}, std::nullopt, true};
    pg::Call([&] { LockWatch(type); });
    LockDefinition(type);
    const RuleSet rules = RuleSet::Load({type});
    CheckEventType(rules, type);
    if (const Watch* old = pg::Call([&] { return store::FindWatch(type); })) {
        request.old_threshold = old->threshold;
        request.watch.is_upgraded = old->is_upgraded;
        request.watch.options.seed = PG_ARGISNULL(5) ? old->options.seed : request.watch.options.seed;
    }
    pg::Call([&] { store::Put(request.watch); });
    Prepare(rules, type);
    Refresh(request);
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
        const Oid type = LockExistingWatch(DatumGetObjectId(RequiredArgument(fcinfo, 0, "event_type"))).type;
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
        return PG_ARGISNULL(0) ? RefreshOwnWatches()
                               : Refresh(RefreshRequest::Of(LockExistingWatch(PG_GETARG_OID(0)))).alerts;
    }));
}

ACER_FUNCTION(acer_list_watches) {
    InitMaterializedSRF(fcinfo, 0);
    const auto* result = pg::As<ReturnSetInfo>(fcinfo->resultinfo);
    for (const Watch* watch : Each<Watch>(store::Watches())) {
        const InferenceOptions& options = watch->options;
        Datum values[] = {ObjectIdGetDatum(watch->type),
                          Float8GetDatum(watch->threshold),
                          CStringGetTextDatum(NameOf(options.method)),
                          Float8GetDatum(options.confidence),
                          Float8GetDatum(options.width),
                          UInt64GetDatum(options.seed)};
        bool nulls[lengthof(values)] = {};
        tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
    }
    return 0;
}

ACER_FUNCTION(acer_how_refreshed) {
    return DescribeRule(fcinfo, HowRefreshed);
}

}  // namespace acer
