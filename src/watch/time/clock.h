// A watch's clock, which tells the waits of its rules (locality/wait.h) how far time has advanced. Each wait
// has its own reading, since waits may use different times: the wall clock, or the greatest time among the
// rows of a pattern's source. Its methods throw server errors.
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

    // Whether a wait follows its source's times. If so, call ReadEvents() with the changes before Advance().
    bool goes_by_events() const;
    void ReadEvents(Region region);
    // Moves the readings to the present, and adds to the region what has fallen due in the queue.
    void Advance(Region& region);

    // InferType(), as of the current readings. Queues the waits that have yet to fall due.
    InferenceSummary Infer(InferenceOptions options, bool recomputes,
                           const std::function<void(TupleTableSlot*)>& emit);

    // When the wall clock will next bring something due; 0 if never.
    TimestampTz NextDue() const;
    // Whether the clock has passed every window that was open when it first ran. If it has_new_waits(), that
    // is known only after Infer().
    bool has_closed_first_windows() const;
    bool has_new_waits() const { return std::ranges::count(is_new_, true) > 0; }
    // Null if no rule waits.
    const bytea* Save() const;

private:
    // The state of one wait. Save() stores its bytes, so the layout must not change.
    struct WaitClock {
        uint64_t identity;
        double greatest = -INFINITY;  // time among the source's rows
        double reading = -INFINITY;
        double first_windows_end = -INFINITY;
    };

    bool GoesByWall(size_t wait) const;
    void CheckOptions(size_t wait) const;
    const Wait& FindWait(size_t wait) const;
    // A function from a time of the wall clock to the wait's reading. That function may raise a server error.
    std::function<double(TimestampTz)> WallToReading(size_t wait) const;

    const RuleSet& rules_;
    const Locality& locality_;
    const Watch& watch_;
    TimestampTz now_;
    std::vector<WaitClock> wait_clocks_;
    std::vector<bool> is_new_;                                         // by wait
    std::vector<std::function<double(TimestampTz)>> wall_to_reading_;  // null unless GoesByWall()
};

}  // namespace acer
