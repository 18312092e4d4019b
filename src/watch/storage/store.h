// Reads and writes a watch's options, which are items of the security label on its type's table (see
// rules/storage/labels.h). Everything here may raise a server error.
#pragma once

#include <cmath>
#include <optional>
#include <string_view>

#include "rules/infer/inference.h"
#include "rules/storage/labels.h"

extern "C" {
#include "datatype/timestamp.h"
#include "utils/array.h"
}

namespace acer {

enum class ClockKind : uint8_t { kAuto, kWall, kEvents };

// Whether the interval is not negative, and shorter than 5,000 years.
bool IsDuration(const ::Interval* interval);

struct Delay {
    // Null for none. Raises an error unless it is a number or an interval, and not negative.
    static Delay Parse(const char* text);

    const char* text = nullptr;
    const ::Interval* interval = nullptr;
    double number = 0;
};

// A label cannot hold a column's number, which a restore may change. So it has the attribute's name and, for
// after a rename, its place among the attributes.
struct AttributeName {
    static AttributeName Of(const EventColumns& columns, AttrNumber attribute);
    // InvalidAttrNumber if there is none.
    AttrNumber FindIn(const EventColumns& columns) const;

    int place;
    const char* name;
};

// See time/horizon.h.
struct StoredHorizon {
    // Whether the events lack this time, and are dated by their source rows. `attribute` is then an id.
    bool is_by_dating() const { return !std::isfinite(final_before); }

    Oid type;      // of the source's column
    double point;  // on that column's axis; the next two are on the attribute's
    double at;
    double final_before;  // as computed from the rules when the horizon was set
    AttributeName attribute;
};

struct Watch {
    Oid type;
    double threshold;
    InferenceOptions options;
    ArrayType* settings;            // name=value
    bool is_upgraded = false;       // release 0.1.0 inferred the rows that its table holds
    bool has_early_events = false;  // which that release raised in windows that may still be open
    ClockKind clock = ClockKind::kAuto;
    Delay delay = {};
    const ::Interval* cooldown = nullptr;
    List* cooldown_by = NIL;  // AttributeNames
    List* horizons = NIL;     // StoredHorizons: one for each attribute by which old rows have gone
};

// A method as a watch stores and shows it.
const char* NameOf(Method method);
std::optional<Method> MethodNamed(std::string_view name);

const char* NameOf(ClockKind clock);
std::optional<ClockKind> ClockNamed(std::string_view name);

// The settings that a new watch keeps.
ArrayType* CurrentSettings();
// The values last until the current GUC nest level ends.
void ApplySettings(ArrayType* settings);

// Raises an error if the type is not watched.
const Watch& ExistingWatch(Oid type);

namespace store {

// Null if the labels have none. Options that are not valid are an error.
const Watch* WatchIn(const Labels& labels);
// Watches, in order of their types.
List* Watches();
// Null if there is none.
const Watch* FindWatch(Oid type);
List* HorizonsOf(Oid type);
bool IsWatched(Oid type);

// These three take kDefinitionLock.
void Put(const Watch& watch);
void FinishUpgrade(Oid type, bool has_early_events);
void RemoveWatch(Oid type);

}  // namespace store
}  // namespace acer
