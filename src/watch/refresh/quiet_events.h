// A refresh's view of acer.quiet_events: the events of a type that were deleted by the user, raised without
// an alert, or dated. Each record is kept while it matters. Its place, by which it is found, comes from the
// value of the type's first dimension. The methods throw server errors.
#pragma once

#include "watch/changes/region.h"
#include "watch/storage/quiet_table.h"

namespace acer {

class QuietEvents {
public:
    // The slot is a row of the type's table, deformed. It is called inside pg::Call().
    using Visitor = std::function<void(const quiet::Record&, TupleTableSlot*)>;

    QuietEvents(const Locality& locality, EventColumns columns, bool will_date);

    // False only if there are none, and this refresh will date none.
    bool has_any() const { return has_any_; }

    // Gives places to the new records, and adds their events to the region, since an event may have become
    // impossible while it was being deleted. If the region is everything, the dimensions or the values' texts
    // may have changed, so all the records are brought up to date.
    void Place(Region& region);
    // Visits at least the records of the region, on which MakeConditions() must have been called.
    void Visit(Region& region, const Visitor& visit) const;
    // May raise a server error.
    void Add(Quiet reason, const TupleTableSlot* event, double date = 0) const;

private:
    double PlaceOf(const TupleTableSlot* event) const;
    void Scan(std::span<const Range> places, const Visitor& visit) const;

    const Locality& locality_;
    EventColumns columns_;
    MemoryContext scratch_;
    bool has_any_;
};

}  // namespace acer
