#include "watch/refresh.h"

#include "pg/guard.h"
#include "pg/nodes.h"
#include "pg/subtransaction.h"
#include "rules/owner_rights.h"
#include "rules/type_table.h"
#include "watch/alerts.h"
#include "watch/change_log.h"
#include "watch/definition.h"
#include "watch/difference.h"
#include "watch/subscriber.h"
#include "watch/triggers.h"
#include "watch/upgrade_allowance.h"

extern "C" {
#include "access/xact.h"
#include "commands/async.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
}

namespace acer {
namespace {

struct Inferred {
    Tuplestorestate* events;
    Expr* condition = nullptr;  // that they meet; null if they are all
    InferenceSummary summary = {};
};

void Infer(const RuleSet& rules, Oid type, const InferenceOptions& options, Inferred& inferred) {
    EState* estate = pg::Call(CreateExecutorState);
    ExprState* test =
        pg::Call([&] { return ExecPrepareQual(make_ands_implicit(inferred.condition), estate); });
    inferred.summary = InferType(rules, type, options, [&](TupleTableSlot* event) {
        pg::Call([&] {
            GetPerTupleExprContext(estate)->ecxt_scantuple = event;
            if (ExecQualAndReset(test, GetPerTupleExprContext(estate))) {
                tuplestore_puttupleslot(inferred.events, event);
            }
        });
    });
    pg::Call([&] { FreeExecutorState(estate); });
}

// Infers as if the sources had only the rows that the region needs. Events near its edge then come out wrong,
// but lie outside it. If they make a rule fail, or the sampling asks for more of the data, this gives up.
bool InferRegion(const RuleSet& rules, const Watch& watch, Region& region, Inferred& inferred) {
    const Region::Conditions conditions = region.MakeConditions(rules);
    if (conditions.on_events == nullptr) {
        return false;
    }
    InferenceOptions options = watch.options;
    options.conditions = &conditions.on_sources;
    inferred.condition = conditions.on_events;
    const std::exception_ptr failure =
        pg::TryInSubtransaction(pg::OnSuccess::kCommit, [&] { Infer(rules, watch.type, options, inferred); });
    if (failure != nullptr) {
        pg::MessageOf(failure);
    } else if (region.Suffices(inferred.summary)) {
        return true;
    }
    pg::Call([&] { tuplestore_clear(inferred.events); });
    inferred.condition = nullptr;
    return false;
}

// The snapshot is taken after all waits, so that older results never replace newer.
void BeginReading(const WatchState& state) {
    CommandCounterIncrement();
    PushCopiedSnapshot(GetTransactionSnapshot());
    if (TransactionIdIsNormal(state.writer) && !TransactionIdIsCurrentTransactionId(state.writer) &&
        XidInMVCCSnapshot(state.writer, GetActiveSnapshot())) {
        RaiseConcurrentUpdate(state.type);
    }
}

// Setting one costs more than comparing it, and the session's are usually the watch's.
void ApplySettings(ArrayType* settings) {
    Datum* items = nullptr;
    int count = 0;
    deconstruct_array(settings, TEXTOID, -1, false, TYPALIGN_INT, &items, nullptr, &count);
    for (const Datum item : std::span(items, count)) {
        char* name = TextDatumGetCString(item);
        const size_t length = strcspn(name, "=");
        const char* value = name + length + (name[length] != '\0' ? 1 : 0);
        name[length] = '\0';
        if (strcmp(GetConfigOption(name, false, true), value) != 0) {
            set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
        }
    }
}

// A restore loads the watch before the tables, and makes the triggers after them. In parallel it keeps
// to that only table by table.
bool IsBeingRestored(const RefreshRequest& request, const WatchState& state) {
    if (state.last_refresh != 0 || request.recomputes) {
        return false;
    }
    return WorkingTriggers(state.type, state.type, {}, state.type) == NIL ||
           (request.is_routine &&
            RunCommand(psprintf(
                "SELECT FROM pg_catalog.pg_stat_get_activity(NULL) WHERE datid OPERATOR(pg_catalog.=) '%u' "
                "AND application_name OPERATOR(pg_catalog.=) 'pg_restore'",
                MyDatabaseId)) > 0);
}

ChangeVisitor AddingTo(Region& region) {
    return [&](Oid source, std::span<ValueSet> columns) { region.Add(source, columns); };
}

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
            store::Put(state);
        }
        PopActiveSnapshot();
    });
}

RefreshResult RefreshAsOwner(const RefreshRequest& request) {
    const Watch& watch = request.watch;
    const TimestampTz start = GetCurrentTimestamp();
    WatchState state = pg::Call([&] { return store::StateOf(watch.type); });
    pg::Call([&] {
        if (IsBeingRestored(request, state)) {
            ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                    errmsg("the watch on \"%s\" is still being restored", get_rel_name(watch.type)),
                    errhint("If the restore is over, call acer.watch again."));
        }
        if (!state.has_its_alerts && request.old_threshold) {
            WarnOfMissingAlerts(watch.type);
        }
    });
    const std::shared_ptr<const Definition> definition = Definition::Of(watch);
    const RuleSet& rules = definition->rules;
    const Inputs& inputs = definition->inputs;
    pg::Call([&] { BeginReading(state); });
    if (const char* subscription = pg::Call([&] { return SubscriptionFilling(watch.type); })) {
        StandBy(state, subscription);
        return {};
    }

    Region region(definition->locality, state.sampling);
    std::optional<UpgradeAllowance> allowance;
    if (watch.is_upgraded) {
        Region noted(definition->locality, Sampling::kNone);
        ConsumeChanges(watch.type, AddingTo(noted));
        allowance.emplace(rules, watch, state.sampling != Sampling::kNone, noted);
        region.AddEverything();
    } else {
        inputs.AddChangesSince(request.recomputes ? nullptr : state.inputs, region);
        ConsumeChanges(watch.type, region.is_everything() ? nullptr : AddingTo(region));
    }

    RefreshResult result;
    state.last_recomputed = false;
    if (!region.is_empty()) {
        Inferred inferred{pg::Call([] { return tuplestore_begin_heap(false, false, work_mem); })};
        if (region.is_everything() || !InferRegion(rules, watch, region, inferred)) {
            Infer(rules, watch.type, watch.options, inferred);
            state.sampling = Sampling::kNone;
            state.last_recomputed = true;
        }
        state.sampling = state.sampling | definition->locality.SamplingOf(inferred.summary);
        result.events = tuplestore_tuple_count(inferred.events);
        result.alerts =
            StoreDifference(rules, watch.type, inferred.condition, inferred.events,
                            {request.old_threshold, watch.threshold, allowance ? &*allowance : nullptr});
        pg::Call([&] { tuplestore_end(inferred.events); });
    }

    const bytea* saved = request.is_one_off ? nullptr : inputs.Save();
    pg::Call([&] {
        const bool is_idle = region.is_empty() && state.last_error == nullptr && saved != nullptr &&
                             VARSIZE(saved) == VARSIZE(state.inputs);
        if (!is_idle || !request.is_routine) {
            store::Put(WatchState{watch.type, saved, state.sampling, start, GetCurrentTimestamp() - start,
                                  state.last_recomputed, nullptr, true});
        }
        if (allowance) {
            allowance->Close();
            store::FinishUpgrade(watch.type);
        }
        PopActiveSnapshot();
    });
    return result;
}

}  // namespace

RefreshResult Refresh(const RefreshRequest& request) {
    const Oid type = request.watch.type;
    MemoryContext memory = pg::Call(
        [] { return AllocSetContextCreate(CurrentMemoryContext, "acer refresh", ALLOCSET_DEFAULT_SIZES); });
    MemoryContext caller_memory = MemoryContextSwitchTo(memory);
    const Caller caller = pg::Call([&] { return BecomeOwnerOf(type); });
    pg::Call([&] { ApplySettings(request.watch.settings); });
    const RefreshResult result = RefreshAsOwner(request);
    pg::Call([&] {
        ReturnTo(caller);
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
