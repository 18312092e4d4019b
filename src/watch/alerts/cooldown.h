// Applies a watch's cooldown: after an alert, further events of the same cooldown_by group are raised without
// one until the cooldown has passed. A Cooldown lives in CurrentMemoryContext.
#pragma once

#include "expr/sort_order.h"
#include "watch/storage/store.h"

namespace acer {

class Cooldown {
public:
    // Forgets the groups whose time is over. Throws server errors.
    Cooldown(const Watch& watch, const EventColumns& columns);

    // Whether a raised event may give an alert. If so, its group's time starts now. The event is a row of the
    // type's table, deformed. May raise a server error.
    bool Admits(const TupleTableSlot* event) const;

private:
    double PlaceOf(const TupleTableSlot* event) const;

    const Watch& watch_;
    TimestampTz now_;
    bool applies_ = false;
    std::vector<AttrNumber> columns_;  // that make a group
    SortOrder order_;
    TupleTableSlot* known_ = nullptr;
};

}  // namespace acer
