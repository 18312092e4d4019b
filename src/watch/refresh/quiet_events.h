// The events of a type that were deleted by the user, raised without an alert, or dated. Each is kept while
// that matters, and is found by the value of the type's first dimension, as the table's own rows are. Its
// methods throw server errors.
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

    // Gives places to the new ones, and adds them to the region: they may have ended while they were being
    // deleted. A region that is everything may have other dimensions or spellings than before, so then all
    // are brought up to date.
    void Place(Region& region);
    // At least those of the region, whose conditions have been made.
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
