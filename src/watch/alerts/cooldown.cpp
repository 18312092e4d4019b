#include "watch/alerts/cooldown.h"

#include "expr/hashing.h"
#include "inference/circuit/circuit.h"
#include "pg/runtime/guard.h"
#include "watch/storage/quiet_table.h"

extern "C" {
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"
}

namespace acer {

Cooldown::Cooldown(const Watch& watch, const EventColumns& columns)
    : watch_(watch), now_(GetCurrentTimestamp()) {
    if (watch.cooldown == nullptr) {
        return;
    }
    for (const AttributeName* name : Each<AttributeName>(watch.cooldown_by)) {
        columns_.push_back(name->FindIn(columns));
        if (columns_.back() == InvalidAttrNumber) {
            throw Error(sqlstate::kUndefinedColumn,
                        std::string("column \"") + name->name + "\" of cooldown_by is no longer an attribute")
                .Hint("Call acer.watch again.");
        }
    }
    pg::Call([&] {
        const TimestampTz over = DatumGetTimestampTz(DirectFunctionCall2(
            timestamptz_mi_interval, TimestampTzGetDatum(now_), PointerGetDatum(watch.cooldown)));
        applies_ = over < now_;
        quiet::RemoveOlder(watch.type, Quiet::kCooling, over);
        order_ = SortOrder(static_cast<int>(columns_.size()));
        for (const AttrNumber column : columns_) {
            order_.Add(columns.shape, column);
        }
        known_ = MakeSingleTupleTableSlot(columns.shape, &TTSOpsVirtual);
    });
}

// A hash of the group, short enough for a double.
double Cooldown::PlaceOf(const TupleTableSlot* event) const {
    uint64_t place = 0;
    for (const AttrNumber number : columns_) {
        const Form_pg_attribute column = TupleDescAttr(event->tts_tupleDescriptor, number - 1);
        const Oid type = getBaseType(column->atttypid);
        FmgrInfo* hash = &lookup_type_cache(type, TYPECACHE_HASH_PROC_FINFO)->hash_proc_finfo;
        // The hash of an enum, or of what may hold one, would not outlast a dump.
        if (!event->tts_isnull[number - 1] && OidIsValid(hash->fn_oid) && get_typtype(type) == TYPTYPE_BASE &&
            !type_is_array(type) && !pg::HashIgnoresCollation(column->atttypid, column->attcollation)) {
            place = MixKey(place, DatumGetUInt32(FunctionCall1Coll(hash, column->attcollation,
                                                                   event->tts_values[number - 1])));
        }
    }
    return static_cast<uint32_t>(place);
}

bool Cooldown::Admits(const TupleTableSlot* event) const {
    if (!applies_) {
        return true;
    }
    const double place = PlaceOf(event);
    bool is_cooling = false;
    const auto compare = [&](const quiet::Record& group) {
        is_cooling = is_cooling || (group.values.Read(columns_, known_) &&
                                    order_.Compare(known_, event, order_.size()) == 0);
    };
    quiet::Scan(watch_.type, Quiet::kCooling, {place, place}, SnapshotSelf, compare);
    if (!is_cooling) {
        quiet::Add(watch_.type, {Quiet::kCooling, place, now_, quiet::Values::Of(event, columns_)});
    }
    return !is_cooling;
}

}  // namespace acer
