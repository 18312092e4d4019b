// Reads and writes acer.quiet_events. It records what a type's own table cannot show, and a refresh needs in
// order to hold back an event or an alert: see Quiet. Everything here may raise a server error.
#pragma once

#include <cmath>
#include <span>

#include "base/range_set.h"
#include "rules/storage/own_table.h"

extern "C" {
#include "datatype/timestamp.h"
#include "executor/tuptable.h"
}

namespace acer {

// These letters are stored.
enum class Quiet : char {
    kDeleted = 'd',  // an event that the user has deleted
    kMuted = 'm',    // an event that was raised without an alert
    kDated = 't',    // an event whose attributes have no time; see time/event_dates.h
    kCooling = 'c',  // a group that has had its alert
};

namespace quiet {

// The place of a record that no refresh has seen yet.
inline constexpr double kNoPlace = -INFINITY;

// The attributes of an event, or the key of a cooldown group, as they are stored.
struct Values {
    // The slot must be deformed.
    static Values Of(const TupleTableSlot* slot, std::span<const AttrNumber> columns);
    // Stores the values in those columns of a virtual slot, and nulls in the others. Returns false if the
    // values no longer fit the columns' types.
    bool Read(std::span<const AttrNumber> columns, TupleTableSlot* slot) const;
    bool IsSpeltAs(const Values& other) const;

    Datum texts;                   // text[], in a form that no setting changes: these go through dumps
    const bytea* image = nullptr;  // their types and bytes, which outlast the renaming of an enum's label
};

struct Record {
    Quiet reason;
    double place;  // the index key: a number computed from the values
    TimestampTz since;
    Values values;
    double date = 0;  // of a kDated
    ItemPointerData row = {};
};

// Refers to a lambda. Unlike a std::function it has no destructor, which a server error would skip.
class Visitor {
public:
    template <typename Body>
    Visitor(const Body& body)  // NOLINT(google-explicit-constructor)
        : body_(&body), call_([](const void* own, const Record& record) { (*As<Body>(own))(record); }) {}
    void operator()(const Record& record) const { call_(body_, record); }

private:
    const void* body_;
    void (*call_)(const void*, const Record&);
};

bool HasAny(Oid type);
// What `visit` allocates is freed after each call.
void Scan(Oid type, Quiet reason, Range places, Snapshot snapshot, Visitor visit);

// It ignores the record's `row`.
void Add(Oid type, const Record& record);
void Remove(ItemPointerData row);
void RemoveOlder(Oid type, Quiet reason, TimestampTz until);
void Forget(Oid type);

}  // namespace quiet
}  // namespace acer
