#include "watch/store.h"

#include <charconv>

#include "rules/own_table.h"

extern "C" {
#include "utils/guc.h"
#include "utils/timestamp.h"
}

namespace acer {
namespace {

using pg::Each;

// Events that were inferred under different ones would not fit together.
constexpr std::array kKeptSettings = {"TimeZone", "DateStyle", "IntervalStyle", "extra_float_digits",
                                      "bytea_output"};

}  // namespace

void LockWatch(Oid type) {
    LockOwnRelation(type, RowExclusiveLock);
    LockName(type, "refresh");
}

const char* NameOf(Method method) {
    return kMethodNames.begin()[static_cast<int>(method)];
}

std::optional<Method> MethodNamed(std::string_view name) {
    const auto* found = std::ranges::find(kMethodNames, name);
    if (found == kMethodNames.end()) {
        return std::nullopt;
    }
    return static_cast<Method>(found - kMethodNames.begin());
}

ArrayType* CurrentSettings() {
    ArrayType* settings = nullptr;
    for (const char* name : kKeptSettings) {
        settings = GUCArrayAdd(settings, name, GetConfigOption(name, false, false));
    }
    return settings;
}

namespace store {
namespace {

constexpr Table kStates = {"watch_states", 10, 1};
constexpr Path kStateByType = {kStates, "watch_states_pkey", 1};

// The items of the label.
constexpr const char* kWatch = "watch";
constexpr const char* kThreshold = "threshold";
constexpr const char* kMethod = "method";
constexpr const char* kConfidence = "confidence";
constexpr const char* kWidth = "width";
constexpr const char* kSeed = "seed";
constexpr const char* kSetting = "setting";
constexpr const char* kUpgraded = "inferred_by_0.1";

[[noreturn]] void RaiseInvalid(const Labels& labels, const char* item) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("the watch on \"%s\" has no valid %s", get_rel_name(labels.relation), item),
            errhint("Use acer.watch to make or change a watch."));
}

template <typename Number>
Number NumberIn(const Labels& labels, const char* item) {
    const char* text = labels.Value(item);
    Number number{};
    if (text == nullptr || std::from_chars(text, text + strlen(text), number).ec != std::errc()) {
        RaiseInvalid(labels, item);
    }
    return number;
}

// Above 0, and at most 1.
double FractionIn(const Labels& labels, const char* item) {
    const auto fraction = NumberIn<double>(labels, item);
    if (!(fraction > 0 && fraction <= 1)) {
        RaiseInvalid(labels, item);
    }
    return fraction;
}

// The shortest that reads back as the same number, whatever extra_float_digits is.
template <typename Number>
const char* TextOf(Number number) {
    constexpr size_t kRoom = 32;
    char* text = palloc0_array(char, kRoom + 1);
    std::to_chars(text, text + kRoom, number);
    return text;
}

Method MethodIn(const Labels& labels) {
    const char* name = labels.Value(kMethod);
    const std::optional<Method> method = MethodNamed(name != nullptr ? name : "");
    if (!method) {
        RaiseInvalid(labels, kMethod);
    }
    return *method;
}

ArrayType* SettingsIn(const Labels& labels) {
    ArrayBuildState* settings = initArrayResult(TEXTOID, CurrentMemoryContext, false);
    for (const char* setting : Each<char>(labels.Values(kSetting))) {
        if (std::ranges::count(kKeptSettings, std::string_view(setting, strcspn(setting, "="))) == 0) {
            RaiseInvalid(labels, kSetting);
        }
        accumArrayResult(settings, CStringGetTextDatum(setting), false, TEXTOID, CurrentMemoryContext);
    }
    return DatumGetArrayTypeP(makeArrayResult(settings, CurrentMemoryContext));
}

Labels LockUnwatchedLabels(Oid type) {
    LockRelationOid(type, kDefinitionLock);
    Labels labels = Labels::Of(type);
    for (const char* item : {kWatch, kThreshold, kMethod, kConfidence, kWidth, kSeed, kSetting, kUpgraded}) {
        labels.Remove(item);
    }
    return labels;
}

WatchState ToState(const Row& row) {
    return {.type = row.relation(0),
            .inputs = row.nulls[1] ? nullptr : DatumGetByteaPCopy(row.values[1]),
            .sampling = static_cast<Sampling>(DatumGetInt16(row.values[2])),
            .last_refresh = row.nulls[3] ? 0 : DatumGetTimestampTz(row.values[3]),
            .last_microseconds = row.nulls[4] ? 0 : DatumGetIntervalP(row.values[4])->time,
            .last_recomputed = DatumGetBool(row.values[5]),
            .last_error = row.nulls[6] ? nullptr : row.string(6),
            .has_its_alerts = DatumGetBool(row.values[7]),
            .next_due = row.nulls[8] ? 0 : DatumGetTimestampTz(row.values[8]),
            .clock = row.nulls[9] ? nullptr : DatumGetByteaPCopy(row.values[9]),
            .writer = row.writer};
}

}  // namespace

const Watch* WatchIn(const Labels& labels) {
    if (!labels.Has(kWatch)) {
        return nullptr;
    }
    const InferenceOptions options{MethodIn(labels), FractionIn(labels, kConfidence),
                                   FractionIn(labels, kWidth),
                                   static_cast<uint64_t>(NumberIn<int64>(labels, kSeed))};
    if (options.confidence == 1) {
        RaiseInvalid(labels, kConfidence);
    }
    return pg::New(Watch{labels.relation, FractionIn(labels, kThreshold), options, SettingsIn(labels),
                         labels.Has(kUpgraded)});
}

List* Watches() {
    List* watches = NIL;
    for (const Labels* labels : Each<Labels>(Labels::All(nullptr))) {
        if (const Watch* watch = WatchIn(*labels)) {
            watches = lappend(watches, pg::As(watch));
        }
    }
    return watches;
}

const Watch* FindWatch(Oid type) {
    return WatchIn(Labels::Of(type));
}

bool IsWatched(Oid type) {
    return Labels::Of(type).Has(kWatch);
}

WatchState StateOf(Oid type) {
    const WatchState* state = Find(kStateByType, ObjectIdGetDatum(type), ToState);
    return state != nullptr ? *state : WatchState{type};
}

void Put(const Watch& watch) {
    const InferenceOptions& options = watch.options;
    Labels labels = LockUnwatchedLabels(watch.type);
    labels.Add(kWatch);
    labels.Add(kThreshold, TextOf(watch.threshold));
    labels.Add(kMethod, NameOf(options.method));
    labels.Add(kConfidence, TextOf(options.confidence));
    labels.Add(kWidth, TextOf(options.width));
    labels.Add(kSeed, TextOf(static_cast<int64>(options.seed)));
    Datum* settings = nullptr;
    int count = 0;
    deconstruct_array(watch.settings, TEXTOID, -1, false, TYPALIGN_INT, &settings, nullptr, &count);
    for (int i = 0; i < count; ++i) {
        labels.Add(kSetting, TextDatumGetCString(settings[i]));
    }
    if (watch.is_upgraded) {
        labels.Add(kUpgraded);
    }
    // Every watch is listed together, so one that could not be read would stop them all.
    WatchIn(labels);
    labels.Write();
}

void FinishUpgrade(Oid type) {
    LockRelationOid(type, kDefinitionLock);
    Labels labels = Labels::Of(type);
    labels.Remove(kUpgraded);
    labels.Write();
}

void RemoveWatch(Oid type) {
    LockUnwatchedLabels(type).Write();
}

void Put(const WatchState& state) {
    const ::Interval duration{.time = state.last_microseconds, .day = 0, .month = 0};
    const bool never = state.last_refresh == 0;
    const bool failed = state.last_error != nullptr;
    Replace(kStateByType, ObjectIdGetDatum(state.type),
            {{ObjectIdGetDatum(state.type), PointerGetDatum(state.inputs),
              Int16GetDatum(static_cast<int16>(state.sampling)), TimestampTzGetDatum(state.last_refresh),
              PointerGetDatum(&duration), BoolGetDatum(state.last_recomputed),
              failed ? CStringGetTextDatum(state.last_error) : 0, BoolGetDatum(state.has_its_alerts),
              TimestampTzGetDatum(state.next_due), PointerGetDatum(state.clock)},
             {false, state.inputs == nullptr, false, never, never, never, !failed, false, state.next_due == 0,
              state.clock == nullptr}});
}

void RemoveState(Oid type) {
    Delete(kStateByType, ObjectIdGetDatum(type));
}

void NoteAlertsRestored(Oid type) {
    LockWatch(type);
    WatchState state = StateOf(type);
    state.has_its_alerts = true;
    Put(state);
}

}  // namespace store
}  // namespace acer
