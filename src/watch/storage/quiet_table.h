// acer.quiet_events: what a type's table cannot say about the alerts that are not to be given. Everything
// here may raise a server error.
#pragma once

#include <cmath>
#include <functional>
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
    kDated = 't',    // an event whose attributes have no time; see event_dates.h
    kCooling = 'c',  // a group that has had its alert
};

namespace quiet {

// For a record that no refresh has seen yet.
inline constexpr double kNoPlace = -INFINITY;

struct Values {
    // Of these columns of the slot, which is deformed.
    static Values Of(const TupleTableSlot* slot, std::span<const AttrNumber> columns);
    // Fills a virtual slot with them, and its other columns with nulls. False if they are no longer values of
    // those columns.
    bool Read(std::span<const AttrNumber> columns, TupleTableSlot* slot) const;
    bool IsSpeltAs(const Values& other) const;

    Datum texts;                   // text[], in a form that no setting changes: these go through dumps
    const bytea* image = nullptr;  // their types and bytes, which outlast the renaming of an enum's label
};

struct Record {
    Quiet reason;
    double place;  // by which it is found
    TimestampTz since;
    Values values;
    double date = 0;  // of a kDated
    ItemPointerData row = {};
};

bool HasAny(Oid type);
// What `visit` allocates is freed after each call.
void Scan(Oid type, Quiet reason, Range places, Snapshot snapshot,
          const std::function<void(const Record&)>& visit);

// It ignores the record's `row`.
void Add(Oid type, const Record& record);
void Remove(ItemPointerData row);
void RemoveOlder(Oid type, Quiet reason, TimestampTz until);
void Forget(Oid type);

}  // namespace quiet
}  // namespace acer
