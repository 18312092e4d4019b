// A watch's clock. Each wait of its rules has a hand, since they may go by different times. Its methods throw
// server errors.
#pragma once

#include <cmath>

#include "watch/changes/region.h"
#include "watch/locality/waits.h"
#include "watch/storage/store.h"

namespace acer {

class Clock {
public:
    // `saved` is from Save(), or null. Throws if the watch's options do not suit its rules.
    Clock(const RuleSet& rules, const Locality& locality, const Watch& watch, const bytea* saved);

    // If so, call ReadEvents() before Advance(), with the region of the changes.
    bool goes_by_events() const;
    void ReadEvents(Region region);
    // Moves it to the present, and adds what has fallen due.
    void Advance(Region& region);

    // InferType() as of its readings. Queues what is still to fall due.
    InferenceSummary Infer(InferenceOptions options, bool recomputes,
                           const std::function<void(TupleTableSlot*)>& emit);

    // When the wall clock will next bring something due; 0 if never.
    TimestampTz NextDue() const;
    // Whether it has passed every window that was open when it first ran. Of a new hand, that is known only
    // after Infer().
    bool has_closed_first_windows() const;
    bool has_new_hands() const { return std::ranges::count(is_new_, true) > 0; }
    // Null if no rule waits.
    const bytea* Save() const;

private:
    // It is stored as it is.
    struct Hand {
        uint64_t identity;
        double greatest = -INFINITY;  // time among the source's rows
        double reading = -INFINITY;
        double first_windows_end = -INFINITY;
    };

    bool GoesByWall(size_t wait) const;
    void CheckOptions(size_t wait) const;
    const Wait& FindWait(size_t wait) const;
    // What a hand reads at each time of the wall clock. It may raise a server error.
    std::function<double(TimestampTz)> DialOf(size_t wait) const;

    const RuleSet& rules_;
    const Locality& locality_;
    const Watch& watch_;
    TimestampTz now_;
    std::vector<Hand> hands_;
    std::vector<bool> is_new_;                               // by hand
    std::vector<std::function<double(TimestampTz)>> dials_;  // empty for a hand that goes by events
};

}  // namespace acer
