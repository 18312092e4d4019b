#include "watch/watching.h"

#include "pg/arguments.h"
#include "pg/nodes.h"
#include "pg/subtransaction.h"
#include "rules/owner_rights.h"
#include "rules/relations.h"
#include "rules/rule_listing.h"
#include "rules/type_hooks.h"
#include "watch/alerts.h"
#include "watch/axis.h"
#include "watch/change_log.h"
#include "watch/fitting.h"
#include "watch/giving_way.h"
#include "watch/indexes.h"
#include "watch/inputs.h"
#include "watch/queue.h"
#include "watch/quiet_table.h"
#include "watch/refresh.h"
#include "watch/triggers.h"

extern "C" {
#include "funcapi.h"
#include "miscadmin.h"
#include "parser/scansup.h"
#include "utils/timestamp.h"
}

namespace acer {
namespace {

using pg::Each;

void ForgetRefreshes(Oid type) {
    store::RemoveState(type);
    ForgetChanges(type);
    queue::Clear(type);
    quiet::Forget(type);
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

// Returns the number of alerts.
int64 RefreshGivingWay(Oid type, bool must_exist) {
    int64 alerts = 0;
    const bool is_done = RunGivingWay(type, [&] {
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
        // RunGivingWay() rolls back what fails.
        try {
            alerts += RefreshGivingWay(watch->type, false);
            has_any_succeeded = true;
        } catch (...) {
            pg::MessageOf(std::current_exception());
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
            RunGivingWay(type, [&] { pg::Call([&] { RecordFailure(type, message.c_str()); }); });
        }
    }
    return alerts;
}

// The arguments of acer.watch that follow the inference options.
enum TimingArgument : uint8_t { kClock = 6, kDelay, kCooldown, kCooldownBy };

// May raise a server error.
List* ReadGroupColumns(Oid type, const EventColumns& columns, ArrayType* names) {
    Datum* values = nullptr;
    bool* nulls = nullptr;
    int count = 0;
    deconstruct_array(names, NAMEOID, NAMEDATALEN, false, TYPALIGN_CHAR, &values, &nulls, &count);
    List* attributes = NIL;
    for (int i = 0; i < count; ++i) {
        const char* name = nulls[i] ? "" : NameStr(*DatumGetName(values[i]));
        const AttrNumber column = get_attnum(type, name);
        if (!std::ranges::binary_search(columns.attributes, column)) {
            ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
                    errmsg("cooldown_by names \"%s\", which is not an attribute of \"%s\"", name,
                           get_rel_name(type)),
                    errhint("Name columns that its rules fill, in the case that the table has them."));
        }
        attributes = lappend(attributes, pg::New(AttributeName::Of(columns, column)));
    }
    return attributes;
}

void ReadTiming(FunctionCallInfo fcinfo, Watch& watch) {
    const char* name = TextArgument(fcinfo, kClock, "clock");
    const std::optional<ClockKind> clock = ClockNamed(
        pg::Call([&] { return downcase_identifier(name, static_cast<int>(strlen(name)), false, false); }));
    if (!clock) {
        throw Error(sqlstate::kInvalidParameterValue, std::string("unknown clock \"") + name + "\"")
            .Hint("Use 'auto', 'wall' or 'events'.");
    }
    watch.clock = *clock;
    watch.cooldown = PG_ARGISNULL(kCooldown) ? nullptr : PG_GETARG_INTERVAL_P(kCooldown);
    if (watch.cooldown != nullptr && !IsDuration(watch.cooldown)) {
        throw Error(sqlstate::kInvalidParameterValue, "cooldown must be finite and not negative");
    }
    if (watch.cooldown == nullptr && !PG_ARGISNULL(kCooldownBy)) {
        throw Error(sqlstate::kInvalidParameterValue, "cooldown_by needs a cooldown")
            .Hint("Add one, such as cooldown => '10 minutes'.");
    }
    const EventColumns columns = EventColumns::Of(watch.type);
    pg::Call([&] {
        watch.delay =
            Delay::Parse(PG_ARGISNULL(kDelay) ? nullptr : text_to_cstring(PG_GETARG_TEXT_PP(kDelay)));
        watch.cooldown_by = PG_ARGISNULL(kCooldownBy)
                                ? NIL
                                : ReadGroupColumns(watch.type, columns, PG_GETARG_ARRAYTYPE_P(kCooldownBy));
    });
}

// Under their present names. Null if there are none. May raise a server error.
ArrayType* GroupColumnsOf(const Watch& watch) {
    ArrayBuildState* names = nullptr;
    for (const AttributeName* attribute : Each<AttributeName>(watch.cooldown_by)) {
        const char* name = attribute->name;
        // A rule may be broken, and the table locked, so only a rename makes it look.
        if (get_attnum(watch.type, name) == InvalidAttrNumber) {
            const AttrNumber column =
                pg::Enter([&] { return attribute->FindIn(EventColumns::Of(watch.type)); });
            name = column != InvalidAttrNumber ? get_attname(watch.type, column, false) : name;
        }
        names = accumArrayResult(names, DirectFunctionCall1(namein, CStringGetDatum(name)), false, NAMEOID,
                                 CurrentMemoryContext);
    }
    return names != nullptr ? DatumGetArrayTypeP(makeArrayResult(names, CurrentMemoryContext)) : nullptr;
}

// May raise a server error.
const char* TextOf(const StoredHorizon& horizon) {
    Oid output = InvalidOid;
    bool is_varlena = false;
    getTypeOutputInfo(horizon.type, &output, &is_varlena);
    return OidOutputFunctionCall(output, ValueFrom(horizon.type, horizon.point)->constvalue);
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
    ReadTiming(fcinfo, request.watch);
    if (const Watch* old = pg::Call([&] { return store::FindWatch(type); })) {
        request.old_threshold = old->threshold;
        request.watch.is_upgraded = old->is_upgraded;
        request.watch.has_early_events = old->has_early_events;
        request.watch.horizon = old->horizon;
        request.watch.options.seed = PG_ARGISNULL(5) ? old->options.seed : request.watch.options.seed;
    } else {
        pg::Call([&] { quiet::Forget(type); });
    }
    pg::Call([&] { store::Put(request.watch); });
    Prepare(rules, type);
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
    PG_RETURN_INT64(pg::Enter(
        [&] { return PG_ARGISNULL(0) ? RefreshOwnWatches() : RefreshGivingWay(PG_GETARG_OID(0), true); }));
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
                          UInt64GetDatum(options.seed),
                          CStringGetTextDatum(NameOf(watch->clock)),
                          watch->delay.text != nullptr ? CStringGetTextDatum(watch->delay.text) : 0,
                          PointerGetDatum(watch->cooldown),
                          PointerGetDatum(GroupColumnsOf(*watch)),
                          watch->horizon != nullptr ? CStringGetTextDatum(TextOf(*watch->horizon)) : 0};
        bool nulls[lengthof(values)] = {};
        for (size_t i = kDelay; i < lengthof(values); ++i) {
            nulls[i] = values[i] == 0;
        }
        tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
    }
    return 0;
}

ACER_FUNCTION(acer_how_refreshed) {
    return DescribeRule(fcinfo, HowRefreshed);
}

}  // namespace acer
