// Makes a part of a type's table hold newly inferred events, by writing only the rows that differ, and finds
// the events that cross the threshold.
#pragma once

#include <optional>

#include "watch/refresh/quiet_events.h"

namespace acer {

class UpgradeAllowance;

struct Thresholds {
    std::optional<double> before;  // none if there are to be no alerts
    double now;
    UpgradeAllowance* allowance = nullptr;  // the moves that it covers are no crossings
};

// Rows of the type's table, in order of their attributes.
struct InferredEvents {
    Expr* condition = nullptr;  // that the events meet, on entry 1; null for the whole type
    PlanFamily family = {};     // for the query of the stored events that meet it
    Tuplestorestate* events = nullptr;
    // The events as inferred without a clock, while those that release 0.1.0 raised that way are to stay.
    Tuplestorestate* early_events = nullptr;
    // One for each of `events`, if the type has datings; see time/event_dates.h.
    Tuplestorestate* dates = nullptr;
    double least_open_date = -INFINITY;
    // Whether no event was derived from rows near the horizon alone; see time/open_derivations.h.
    bool has_open_derivations_only = false;
};

// Replaces the stored events that meet the condition, which lie in the region. Returns those that cross, for
// Crossings::Add(). Throws server errors: a serialization failure if somebody changes one of the rows
// meanwhile.
Tuplestorestate* StoreDifference(const RuleSet& rules, Oid type, const EventColumns& columns,
                                 const InferredEvents& inferred, Region& region, const QuietEvents& quiet,
                                 const Thresholds& thresholds);

}  // namespace acer
