#include "watch/api/options.h"

#include "expr/time_units.h"
#include "pg/runtime/arguments.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "funcapi.h"
#include "parser/scansup.h"
#include "utils/timestamp.h"
}

namespace acer {
namespace {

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

// The cooldown_by columns, under their present names. Null if there are none. May raise a server error.
ArrayType* GroupColumnsOf(const Watch& watch) {
    ArrayBuildState* names = nullptr;
    for (const AttributeName* attribute : Each<AttributeName>(watch.cooldown_by)) {
        const char* name = attribute->name;
        // EventColumns::Of() can fail on a broken rule or wait for a lock, so call it only after a rename.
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
const char* LatestOf(const List* horizons) {
    ACER_ASSERT(horizons != NIL);
    StoredHorizon horizon = *As<StoredHorizon>(linitial(horizons));
    for (const StoredHorizon* other : Each<StoredHorizon>(horizons)) {
        horizon = other->point > horizon.point ? *other : horizon;
    }
    Oid output = InvalidOid;
    bool is_varlena = false;
    getTypeOutputInfo(horizon.type, &output, &is_varlena);
    return OidOutputFunctionCall(output, ValueFrom(horizon.type, horizon.point)->constvalue);
}

}  // namespace

Watch ReadWatchOptions(Oid type, FunctionCallInfo fcinfo) {
    const double threshold = DatumGetFloat8(RequiredArgument(fcinfo, 1, "threshold"));
    if (!(threshold > 0 && threshold <= 1)) {
        throw Error(sqlstate::kInvalidParameterValue, "threshold must be greater than 0 and at most 1");
    }
    Watch watch{type, threshold, InferenceOptions::Read(fcinfo, 2), pg::Call(CurrentSettings)};
    ReadTiming(fcinfo, watch);
    return watch;
}

ACER_FUNCTION(acer_list_watches) {
    InitMaterializedSRF(fcinfo, 0);
    const auto* result = As<ReturnSetInfo>(fcinfo->resultinfo);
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
                          watch->horizons != NIL ? CStringGetTextDatum(LatestOf(watch->horizons)) : 0};
        bool nulls[lengthof(values)] = {};
        for (size_t i = kDelay; i < lengthof(values); ++i) {
            nulls[i] = values[i] == 0;
        }
        tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
    }
    return 0;
}

}  // namespace acer
