#include "watch/refresh/crossings.h"

#include "expr/sort_order.h"
#include "pg/runtime/guard.h"
#include "watch/alerts/alerts.h"
#include "watch/alerts/cooldown.h"

extern "C" {
#include "access/xact.h"
}

namespace acer {

Crossings::Crossings(const Watch& watch, const EventColumns& columns)
    : watch_(watch),
      columns_(columns),
      events_(pg::Call([] { return tuplestore_begin_heap(false, false, work_mem); })),
      event_(pg::Call([&] { return MakeSingleTupleTableSlot(columns.shape, &TTSOpsMinimalTuple); })) {}

void Crossings::Add(Tuplestorestate* events) {
    pg::Call([&] {
        batches_ += tuplestore_tuple_count(events) > 0 ? 1 : 0;
        while (tuplestore_gettupleslot(events, true, false, event_)) {
            CHECK_FOR_INTERRUPTS();
            tuplestore_puttupleslot(events_, event_);
        }
        tuplestore_end(events);
    });
}

// Runs inside pg::Call().
void Crossings::Sort() {
    SortOrder order(static_cast<int>(columns_.attributes.size()) + 1);
    for (const AttrNumber attribute : columns_.attributes) {
        order.Add(columns_.shape, attribute);
    }
    order.Add(columns_.shape, columns_.probability);
    Tuplesortstate* sort = order.BeginSort(columns_.shape);
    while (tuplestore_gettupleslot(events_, true, false, event_)) {
        tuplesort_puttupleslot(sort, event_);
    }
    tuplestore_clear(events_);
    tuplesort_performsort(sort);
    while (tuplesort_gettupleslot(sort, true, false, event_, nullptr)) {
        tuplestore_puttupleslot(events_, event_);
    }
    tuplesort_end(sort);
}

int64 Crossings::Alert(const QuietEvents& quiet) {
    if (batches_ == 0) {
        pg::Call([&] { tuplestore_end(events_); });
        return 0;
    }
    const Cooldown cooldown(watch_, columns_);
    return pg::Call([&] {
        if (batches_ > 1) {
            Sort();
        }
        Alerts alerts(watch_.type, columns_);
        MemoryContext event_memory =
            AllocSetContextCreate(CurrentMemoryContext, "acer crossing", ALLOCSET_DEFAULT_SIZES);
        while (tuplestore_gettupleslot(events_, true, false, event_)) {
            CHECK_FOR_INTERRUPTS();
            slot_getallattrs(event_);
            MemoryContext caller = MemoryContextSwitchTo(event_memory);
            const double probability = DatumGetFloat8(event_->tts_values[columns_.probability - 1]);
            const bool is_raised = probability >= watch_.threshold;
            if (!is_raised || cooldown.Admits(event_)) {
                alerts.Add(event_, is_raised, probability);
            } else {
                quiet.Add(Quiet::kMuted, event_);
            }
            MemoryContextSwitchTo(caller);
            MemoryContextReset(event_memory);
        }
        MemoryContextDelete(event_memory);
        tuplestore_end(events_);
        CommandCounterIncrement();
        return alerts.Store();
    });
}

}  // namespace acer
