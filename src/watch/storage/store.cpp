#include "watch/storage/store.h"

#include <charconv>

#include "expr/time_units.h"
#include "rules/storage/own_table.h"

extern "C" {
#include "utils/guc.h"
#include "utils/timestamp.h"
}

namespace acer {
namespace {

// The settings that a watch keeps. Events that were inferred under different values would not fit together.
constexpr std::array kKeptSettings = {"TimeZone", "DateStyle", "IntervalStyle", "extra_float_digits",
                                      "bytea_output"};

constexpr std::array kClockNames = {"auto", "wall", "events"};

// Returns false unless the whole text is a number.
template <typename Number>
bool ReadNumber(std::string_view text, Number& number) {
    const std::from_chars_result result = std::from_chars(text.begin(), text.end(), number);
    return result.ec == std::errc() && result.ptr == text.end();
}

const ::Interval* ParseInterval(const char* text) {
    return DatumGetIntervalP(DirectFunctionCall3(interval_in, CStringGetDatum(text), 0, Int32GetDatum(-1)));
}

template <typename Enum, typename Names>
std::optional<Enum> EnumNamed(const Names& names, std::string_view name) {
    const auto* found = std::ranges::find(names, name);
    return found != names.end() ? std::optional(static_cast<Enum>(found - names.begin())) : std::nullopt;
}

}  // namespace

Delay Delay::Parse(const char* text) {
    Delay delay{text};
    if (text == nullptr) {
        return delay;
    }
    char* end = nullptr;
    delay.number = strtod(text, &end);
    if (end == text || end[strspn(end, " \t\n\r")] != '\0') {
        delay = {text, ParseInterval(text)};
    }
    if (delay.interval != nullptr ? !IsDuration(delay.interval)
                                  : !(delay.number >= 0 && std::isfinite(delay.number))) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("delay must be finite and not negative"));
    }
    return delay;
}

bool IsDuration(const ::Interval* interval) {
    // A longer one would take the present out of the range of timestamps.
    constexpr double kLongest = 5000.0 * DAYS_PER_YEAR * USECS_PER_DAY;
    const double length = Microseconds(interval, DAYS_PER_MONTH);
    return length >= 0 && length < kLongest;
}

AttributeName AttributeName::Of(const EventColumns& columns, AttrNumber attribute) {
    return {static_cast<int>(std::ranges::find(columns.attributes, attribute) - columns.attributes.begin()),
            pstrdup(NameStr(TupleDescAttr(columns.shape, attribute - 1)->attname))};
}

AttrNumber AttributeName::FindIn(const EventColumns& columns) const {
    for (const AttrNumber attribute : columns.attributes) {
        if (strcmp(NameStr(TupleDescAttr(columns.shape, attribute - 1)->attname), name) == 0) {
            return attribute;
        }
    }
    return place < std::ssize(columns.attributes) ? columns.attributes[place] : AttrNumber{InvalidAttrNumber};
}

const char* NameOf(ClockKind clock) {
    ACER_ASSERT(static_cast<size_t>(clock) < kClockNames.size());
    return kClockNames[static_cast<size_t>(clock)];
}

std::optional<ClockKind> ClockNamed(std::string_view name) {
    return EnumNamed<ClockKind>(kClockNames, name);
}

const char* NameOf(Method method) {
    return kMethodNames.begin()[static_cast<int>(method)];
}

std::optional<Method> MethodNamed(std::string_view name) {
    return EnumNamed<Method>(kMethodNames, name);
}

ArrayType* CurrentSettings() {
    ArrayType* settings = nullptr;
    for (const char* name : kKeptSettings) {
        settings = GUCArrayAdd(settings, name, GetConfigOption(name, false, false));
    }
    return settings;
}

// Compares first: that is cheaper than setting a value, and the session's are usually the watch's.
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

const Watch& ExistingWatch(Oid type) {
    const Watch* watch = store::FindWatch(type);
    if (watch == nullptr) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("\"%s\" is not watched", get_rel_name(type)),
                errhint("The view acer.watches lists the types that are."));
    }
    return *watch;
}

namespace store {
namespace {

// The items of the label.
constexpr const char* kWatch = "watch";
constexpr const char* kThreshold = "threshold";
constexpr const char* kMethod = "method";
constexpr const char* kConfidence = "confidence";
constexpr const char* kWidth = "width";
constexpr const char* kSeed = "seed";
constexpr const char* kSetting = "setting";
constexpr const char* kUpgraded = "inferred_by_0.1";
constexpr const char* kEarly = "raised_early_by_0.1";
constexpr const char* kClock = "clock";
constexpr const char* kDelay = "delay";
constexpr const char* kCooldown = "cooldown";
constexpr const char* kCooldownBy = "cooldown_by";
constexpr const char* kHorizon = "horizon";

[[noreturn]] void RaiseInvalid(const Labels& labels, const char* item) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("the watch on \"%s\" has no valid %s", get_rel_name(labels.relation), item),
            errhint("Use acer.watch to make or change a watch."));
}

template <typename Number>
Number NumberIn(const Labels& labels, const char* item) {
    const char* text = labels.Value(item);
    Number number{};
    if (text == nullptr || !ReadNumber(text, number)) {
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

// The shortest text that reads back as the same number, whatever extra_float_digits is.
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

// place:name
AttributeName AttributeIn(const Labels& labels, const char* item, const char* text) {
    const char* colon = text != nullptr ? strchr(text, ':') : nullptr;
    AttributeName attribute{};
    if (colon == nullptr || !ReadNumber({text, colon}, attribute.place) || attribute.place < 0) {
        RaiseInvalid(labels, item);
    }
    attribute.name = colon + 1;
    return attribute;
}

const char* TextOf(const AttributeName& attribute) {
    return psprintf("%d:%s", attribute.place, attribute.name);
}

// Each is: type point at final_before attribute
List* HorizonsIn(const Labels& labels) {
    List* horizons = NIL;
    for (const char* text : Each<char>(labels.Values(kHorizon))) {
        const auto take = [&](auto& number) {
            const char* end = strchr(text, ' ');
            if (end == nullptr || !ReadNumber({text, end}, number)) {
                RaiseInvalid(labels, kHorizon);
            }
            text = end + 1;
        };
        StoredHorizon horizon{};
        take(horizon.type);
        take(horizon.point);
        take(horizon.at);
        take(horizon.final_before);
        horizon.attribute = AttributeIn(labels, kHorizon, text);
        if (!IsOnAxis(horizon.type) || !std::isfinite(horizon.point + horizon.at)) {
            RaiseInvalid(labels, kHorizon);
        }
        horizons = lappend(horizons, pg::New(horizon));
    }
    return horizons;
}

void ReadTiming(const Labels& labels, Watch& watch) {
    const std::optional<ClockKind> clock =
        labels.Value(kClock) != nullptr ? ClockNamed(labels.Value(kClock)) : ClockKind::kAuto;
    if (!clock) {
        RaiseInvalid(labels, kClock);
    }
    watch.clock = *clock;
    watch.delay = Delay::Parse(labels.Value(kDelay));
    if (const char* cooldown = labels.Value(kCooldown)) {
        watch.cooldown = ParseInterval(cooldown);
    }
    for (const char* text : Each<char>(labels.Values(kCooldownBy))) {
        watch.cooldown_by = lappend(watch.cooldown_by, pg::New(AttributeIn(labels, kCooldownBy, text)));
    }
    watch.horizons = HorizonsIn(labels);
}

void AddTiming(const Watch& watch, Labels& labels) {
    if (watch.clock != ClockKind::kAuto) {
        labels.Add(kClock, NameOf(watch.clock));
    }
    if (watch.delay.text != nullptr) {
        labels.Add(kDelay, watch.delay.text);
    }
    // With a sign on every field, the interval reads the same under every IntervalStyle.
    if (const ::Interval* cooldown = watch.cooldown) {
        labels.Add(kCooldown, psprintf("%+d months %+d days %+lld microseconds", cooldown->month,
                                       cooldown->day, static_cast<long long>(cooldown->time)));
    }
    for (const AttributeName* attribute : Each<AttributeName>(watch.cooldown_by)) {
        labels.Add(kCooldownBy, TextOf(*attribute));
    }
    for (const StoredHorizon* horizon : Each<StoredHorizon>(watch.horizons)) {
        labels.Add(kHorizon,
                   psprintf("%s %s %s %s %s", TextOf(horizon->type), TextOf(horizon->point),
                            TextOf(horizon->at), TextOf(horizon->final_before), TextOf(horizon->attribute)));
    }
}

Labels LockUnwatchedLabels(Oid type) {
    LockRelationOid(type, kDefinitionLock);
    Labels labels = Labels::Of(type);
    for (const char* item : {kWatch, kThreshold, kMethod, kConfidence, kWidth, kSeed, kSetting, kUpgraded,
                             kEarly, kClock, kDelay, kCooldown, kCooldownBy, kHorizon}) {
        labels.Remove(item);
    }
    return labels;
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
    Watch* watch = pg::New(Watch{labels.relation, FractionIn(labels, kThreshold), options, SettingsIn(labels),
                                 labels.Has(kUpgraded), labels.Has(kEarly)});
    ReadTiming(labels, *watch);
    return watch;
}

List* Watches() {
    List* watches = NIL;
    for (const Labels* labels : Each<Labels>(Labels::All(nullptr))) {
        if (const Watch* watch = WatchIn(*labels)) {
            watches = lappend(watches, As(watch));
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

List* HorizonsOf(Oid type) {
    return HorizonsIn(Labels::Of(type));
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
    if (watch.has_early_events) {
        labels.Add(kEarly);
    }
    AddTiming(watch, labels);
    // Check that the label reads back: Watches() reads all of them, so a bad one would stop every watch.
    WatchIn(labels);
    labels.Write();
}

void FinishUpgrade(Oid type, bool has_early_events) {
    LockRelationOid(type, kDefinitionLock);
    Labels labels = Labels::Of(type);
    labels.Remove(kUpgraded);
    labels.Remove(kEarly);
    if (has_early_events) {
        labels.Add(kEarly);
    }
    labels.Write();
}

void RemoveWatch(Oid type) {
    LockUnwatchedLabels(type).Write();
}

}  // namespace store
}  // namespace acer
