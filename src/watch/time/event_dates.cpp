#include "watch/time/event_dates.h"

#include <bit>
#include <unordered_map>

#include "expr/time_units.h"
#include "inference/circuit/circuit.h"
#include "pg/runtime/guard.h"
#include "rules/run/value_key.h"
#include "watch/locality/conditions.h"
#include "watch/time/horizon.h"

extern "C" {
#include "catalog/pg_collation.h"
#include "executor/executor.h"
#include "utils/typcache.h"
}

namespace acer {
namespace {

// Each source is read once for so many events.
constexpr int kBatch = 250'000;

// An empty range, which widening replaces.
constexpr Range kNoRows = {INFINITY, -INFINITY};

// Dates a batch of events by the rows of one source.
class SourceDater {
public:
    SourceDater(const Locality& locality, const Dating& dating, MemoryContext scratch)
        : dating_(dating), scratch_(scratch) {
        for (const Dimension& id : dating.ids) {
            AddLink(id, id.lookup.id);
        }
        // All the rows behind an event have its keys, so an id need only be unique among those.
        for (const Dimension& key : locality.dimensions) {
            const auto dependency = key.dependencies.find(dating.table);
            if (dependency != key.dependencies.end() && !OidIsValid(key.lookup.table) &&
                dependency->second.radius == 0 && dependency->second.scale == 1 &&
                key.type == BaseTypeOf(dating.table, dependency->second.column) && IsHashable(key.type)) {
                AddLink(key, dependency->second.column);
            }
        }
        columns_.push_back(dating.time);
    }

    void Add(TupleTableSlot* event) {
        for (size_t id = 0; id < dating_.ids.size(); ++id) {
            hashes_.push_back(HashOf(id, event, Side::kEvent));
            times_.try_emplace(hashes_.back(), kNoRows);
        }
    }

    // Widens each event's range to hold the dates that this source allows, and begins the next batch.
    void Finish(const RuleSet& rules, const TableConditions* conditions, std::span<Range> dates) {
        ACER_ASSERT(hashes_.size() == dates.size() * dating_.ids.size());
        const bool is_narrowed = conditions != nullptr && conditions->contains(dating_.table);
        ReadColumns(rules, dating_.table, columns_, is_narrowed ? conditions->at(dating_.table) : nullptr,
                    Rows::kAll, [&](TupleTableSlot* row) { Meet(row); });
        for (size_t event = 0; event < dates.size(); ++event) {
            const Range own = DateOf(&hashes_[event * dating_.ids.size()]);
            dates[event] = {std::min(dates[event].low, own.low), std::max(dates[event].high, own.high)};
        }
        hashes_.clear();
        times_.clear();
    }

private:
    // An attribute that equals a column of the source.
    struct Link {
        AttrNumber attribute;
        Oid attribute_type;
        Oid column_type;
    };
    enum class Side : uint8_t { kEvent, kSource };

    static constexpr uint64_t kNullId = 0;

    static bool IsHashable(Oid type) {
        return pg::Call([&] {
            return OidIsValid(lookup_type_cache(type, TYPECACHE_HASH_EXTENDED_PROC)->hash_extended_proc);
        });
    }

    void AddLink(const Dimension& dimension, AttrNumber column) {
        links_.push_back({dimension.attribute, dimension.type, BaseTypeOf(dating_.table, column)});
        columns_.push_back(column);
    }

    // An id is a copy of the column, perhaps cast to another numeric type, so it is hashed by its value. A
    // key need only be equal to the column, so it is hashed by its type's function. May raise a server error.
    uint64_t HashOfValue(size_t place, TupleTableSlot* row, Side side) const {
        const Link& link = links_[place];
        const Oid type = side == Side::kEvent ? link.attribute_type : link.column_type;
        bool is_null = false;
        const Datum value =
            slot_getattr(row, side == Side::kEvent ? link.attribute : static_cast<int>(place) + 1, &is_null);
        if (is_null) {
            return kNullId;
        }
        if (place >= dating_.ids.size()) {
            return DatumGetUInt64(FunctionCall2Coll(
                &lookup_type_cache(type, TYPECACHE_HASH_EXTENDED_PROC_FINFO)->hash_extended_proc_finfo,
                C_COLLATION_OID, value, 0));
        }
        const bool is_cast = IsOnAxis(type) && link.attribute_type != link.column_type;
        return MixKey(place + 1,
                      is_cast ? std::bit_cast<uint64_t>(ToAxis(type, value)) : KeyOfValue(value, type));
    }

    // The hash of one id together with all the keys.
    uint64_t HashOf(size_t id, TupleTableSlot* row, Side side) const {
        return pg::Call([&] {
            MemoryContextReset(scratch_);
            MemoryContext caller = MemoryContextSwitchTo(scratch_);
            uint64_t hash = HashOfValue(id, row, side);
            for (size_t key = dating_.ids.size(); hash != kNullId && key < links_.size(); ++key) {
                hash = MixKey(hash, HashOfValue(key, row, side));
            }
            MemoryContextSwitchTo(caller);
            return hash;
        });
    }

    void Meet(TupleTableSlot* row) {
        const size_t time = links_.size();
        for (size_t id = 0; id < dating_.ids.size(); ++id) {
            const auto found = times_.find(HashOf(id, row, Side::kSource));
            if (found != times_.end() && found->first != kNullId) {
                const double point = row->tts_isnull[time] ? INFINITY : pg::Call([&] {
                    return ToAxis(dating_.time_type, row->tts_values[time]);
                });
                found->second = {std::fmin(found->second.low, point), std::fmax(found->second.high, point)};
            }
        }
    }

    // Each id gives limits for the date. If some id has no row here, the event comes from another source.
    Range DateOf(const uint64_t* hashes) const {
        Range date = {-INFINITY, INFINITY};
        for (size_t id = 0; id < dating_.ids.size(); ++id) {
            const Range times = times_.at(hashes[id]);
            if (hashes[id] != kNullId && times.low > times.high) {
                return kNoRows;
            }
            if (hashes[id] != kNullId) {
                const double reach = ReachBack(dating_.ids[id], dating_.time_type, times.low);
                date = {std::max(date.low, times.low - reach), std::min(date.high, times.high - reach)};
            }
        }
        return date.high == INFINITY && date.low == -INFINITY
                   ? kNoRows
                   : Range{std::min(date.low, date.high), date.high};
    }

    const Dating& dating_;
    MemoryContext scratch_;
    std::vector<Link> links_;                    // the ids, and then the keys
    std::vector<AttrNumber> columns_;            // of the source: those of the links, and then the time
    std::vector<uint64_t> hashes_;               // by event, and then by id
    std::unordered_map<uint64_t, Range> times_;  // of the rows that have each hash
};

// May raise a server error.
void Store(std::span<const Range> batch, Tuplestorestate* dates) {
    TupleDesc shape = DateShape();
    for (const Range date : batch) {
        Datum values[] = {Float8GetDatum(date.low), Float8GetDatum(std::max(date.low, date.high))};
        bool nulls[] = {false, false};
        tuplestore_putvalues(dates, shape, values, nulls);
    }
}

}  // namespace

TupleDesc DateShape() {
    TupleDesc shape = CreateTemplateTupleDesc(kGreatestDate);
    TupleDescInitEntry(shape, kLeastDate, "least", FLOAT8OID, -1, 0);
    TupleDescInitEntry(shape, kGreatestDate, "greatest", FLOAT8OID, -1, 0);
    return shape;
}

Tuplestorestate* DatesOf(const RuleSet& rules, const Locality& locality, Tuplestorestate* events,
                         const TableConditions* conditions) {
    TupleDesc shape = rules.ColumnsOf(locality.type).shape;
    TupleTableSlot* event = pg::Call([&] { return MakeSingleTupleTableSlot(shape, &TTSOpsMinimalTuple); });
    Tuplestorestate* dates = pg::Call([] { return tuplestore_begin_heap(false, false, work_mem); });
    MemoryContext scratch = pg::Call([] {
        return AllocSetContextCreate(CurrentMemoryContext, "acer event dates", ALLOCSET_DEFAULT_SIZES);
    });
    std::vector<SourceDater> daters;
    daters.reserve(locality.datings.size());
    for (const Dating& dating : locality.datings) {
        daters.emplace_back(locality, dating, scratch);
    }
    for (int64 left = tuplestore_tuple_count(events); left > 0; left -= kBatch) {
        std::vector<Range> batch(std::min<int64>(left, kBatch), kNoRows);
        for (size_t i = 0; i < batch.size(); ++i) {
            host::PollInterrupts();
            pg::Call([&] { tuplestore_gettupleslot(events, true, false, event); });
            std::ranges::for_each(daters, [&](SourceDater& dater) { dater.Add(event); });
        }
        std::ranges::for_each(daters, [&](SourceDater& dater) { dater.Finish(rules, conditions, batch); });
        pg::Call([&] { Store(batch, dates); });
    }
    pg::Call([&] { tuplestore_rescan(events); });
    return dates;
}

}  // namespace acer
