#include "watch/quiet_events.h"

#include <cfloat>

#include "pg/guard.h"

extern "C" {
#include "access/xact.h"
#include "utils/snapmgr.h"
}

namespace acer {

QuietEvents::QuietEvents(const Locality& locality)
    : locality_(locality), has_any_(pg::Call([&] { return quiet::HasAny(locality.type); })) {}

double QuietEvents::PlaceOf(const TupleTableSlot* event) const {
    if (locality_.dimensions.empty()) {
        return 0;
    }
    const Dimension& first = locality_.dimensions[0];
    return ValueSet::PlaceOf(
        first.type, {event->tts_values[first.attribute - 1], event->tts_isnull[first.attribute - 1]});
}

// One whose text is no longer a value stands for no event.
void QuietEvents::Scan(std::span<const Range> places, const Visitor& visit) const {
    const EventColumns columns = EventColumns::Of(locality_.type);
    TupleTableSlot* event = pg::Call([&] { return MakeSingleTupleTableSlot(columns.shape, &TTSOpsVirtual); });
    const std::function read = [&](const quiet::Record& record) {
        if (record.values.Read(columns.attributes, event)) {
            visit(record, event);
        } else {
            quiet::Remove(record.row);
        }
    };
    for (const Range range : places) {
        for (const Quiet reason : {Quiet::kDeleted, Quiet::kMuted}) {
            pg::Call([&] { quiet::Scan(locality_.type, reason, range, GetActiveSnapshot(), read); });
        }
    }
}

void QuietEvents::Place(Region& region) {
    if (!has_any_) {
        return;
    }
    const EventColumns columns = EventColumns::Of(locality_.type);
    const Range places{quiet::kNoPlace, region.is_everything() ? DBL_MAX : quiet::kNoPlace};
    Scan({&places, 1}, [&](const quiet::Record& record, const TupleTableSlot* event) {
        const double place = PlaceOf(event);
        const quiet::Values values = quiet::Values::Of(event, columns.attributes);
        if (place != record.place || !values.IsSpeltAs(record.values)) {
            quiet::Remove(record.row);
            quiet::Add(locality_.type, {record.reason, place, record.since, values});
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
