#include "watch/refresh/quiet_events.h"

#include <cfloat>

#include "pg/runtime/guard.h"

extern "C" {
#include "access/xact.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
}

namespace acer {

QuietEvents::QuietEvents(const Locality& locality, EventColumns columns, bool will_date)
    : locality_(locality),
      columns_(std::move(columns)),
      scratch_(pg::Call([] {
          return AllocSetContextCreate(CurrentMemoryContext, "acer quiet event", ALLOCSET_DEFAULT_SIZES);
      })),
      has_any_(will_date || pg::Call([&] { return quiet::HasAny(locality.type); })) {}

double QuietEvents::PlaceOf(const TupleTableSlot* event) const {
    if (locality_.dimensions.empty()) {
        return 0;
    }
    const Dimension& first = locality_.dimensions[0];
    return ValueSet::PlaceOf(
        first.type, {event->tts_values[first.attribute - 1], event->tts_isnull[first.attribute - 1]});
}

void QuietEvents::Add(Quiet reason, const TupleTableSlot* event, double date) const {
    MemoryContext caller = MemoryContextSwitchTo(scratch_);
    quiet::Add(locality_.type, {reason, PlaceOf(event), GetCurrentTimestamp(),
                                quiet::Values::Of(event, columns_.attributes), date});
    MemoryContextSwitchTo(caller);
    MemoryContextReset(scratch_);
}

// A record whose values no longer fit the columns stands for no event, and is removed.
void QuietEvents::Scan(std::span<const Range> places, const Visitor& visit) const {
    TupleTableSlot* event =
        pg::Call([&] { return MakeSingleTupleTableSlot(columns_.shape, &TTSOpsVirtual); });
    const auto read = [&](const quiet::Record& record) {
        if (record.values.Read(columns_.attributes, event)) {
            visit(record, event);
        } else {
            quiet::Remove(record.row);
        }
    };
    for (const Range range : places) {
        for (const Quiet reason : {Quiet::kDeleted, Quiet::kMuted, Quiet::kDated}) {
            pg::Call([&] { quiet::Scan(locality_.type, reason, range, GetActiveSnapshot(), read); });
        }
    }
}

void QuietEvents::Place(Region& region) {
    if (!has_any_) {
        return;
    }
    const Range places{quiet::kNoPlace, region.is_everything() ? DBL_MAX : quiet::kNoPlace};
    Scan({&places, 1}, [&](const quiet::Record& record, const TupleTableSlot* event) {
        const double place = PlaceOf(event);
        const quiet::Values values = quiet::Values::Of(event, columns_.attributes);
        if (place != record.place || !values.IsSpeltAs(record.values)) {
            quiet::Remove(record.row);
            quiet::Add(locality_.type, {record.reason, place, record.since, values, record.date});
            pg::Enter([&] { region.AddEvent(event); });
        }
    });
    pg::Call([] {
        CommandCounterIncrement();
        UpdateActiveSnapshotCommandId();
    });
}

void QuietEvents::Visit(Region& region, const Visitor& visit) const {
    Scan(locality_.dimensions.empty() ? std::vector<Range>{{0, 0}} : region.attribute(0).Places(), visit);
}

}  // namespace acer
