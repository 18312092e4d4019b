// Collects the events whose probability has crossed the threshold in one refresh, and turns them into alerts.
// A Crossings lives in CurrentMemoryContext, and its methods throw server errors.
#pragma once

#include "watch/refresh/quiet_events.h"
#include "watch/storage/store.h"

namespace acer {

class Crossings {
public:
    Crossings(const Watch& watch, const EventColumns& columns);

    // Takes and frees a store of the type's rows, sorted by their attributes, with their new probabilities.
    void Add(Tuplestorestate* events);
    // Returns the number of alerts: under a cooldown, only the first event of each group gives one.
    int64 Alert(const QuietEvents& quiet);

private:
    void Sort();

    const Watch& watch_;
    const EventColumns& columns_;
    Tuplestorestate* events_;
    TupleTableSlot* event_;
    int batches_ = 0;
};

}  // namespace acer
