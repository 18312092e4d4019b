#include "watch/time/event_dates.h"

#include <bit>
#include <unordered_map>

#include "expr/axis.h"
#include "inference/circuit/circuit.h"
#include "pg/runtime/guard.h"
#include "rules/run/value_key.h"
#include "watch/locality/conditions.h"
#include "watch/time/horizon.h"

extern "C" {
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/memutils.h"
}

namespace acer {
namespace {

// The source is read once for so many ids, which take about 60 MB.
constexpr size_t kMostIds = 1'000'000;

// Dates a batch of events at a time.
class Dater {
public:
    Dater(const RuleSet& rules, const Locality& locality, const TableConditions* conditions)
        : rules_(rules),
          datings_(locality.datings),
          table_(datings_[0].lookup.table),
          time_type_(BaseTypeOf(table_, datings_[0].lookup.via)),
          condition_(conditions != nullptr && conditions->contains(table_) ? conditions->at(table_)
                                                                           : nullptr),
          scratch_(pg::Call([] {
              return AllocSetContextCreate(CurrentMemoryContext, "acer event dates", ALLOCSET_DEFAULT_SIZES);
          })) {
        for (const Dimension& dating : datings_) {
            columns_.push_back(dating.lookup.id);
            id_types_.push_back(BaseTypeOf(table_, dating.lookup.id));
        }
        columns_.push_back(datings_[0].lookup.via);
    }

    bool is_full() const { return keys_.size() >= kMostIds; }

    void Add(TupleTableSlot* event) {
        for (size_t i = 0; i < datings_.size(); ++i) {
            keys_.push_back(KeyOf(i, event, datings_[i].attribute, datings_[i].type));
            latest_.try_emplace(keys_.back(), NAN);
        }
    }

    // Puts out the batch's dates, and begins the next batch.
    void Flush(Tuplestorestate* dates) {
        if (keys_.empty()) {
            return;
        }
        ReadColumns(rules_, table_, columns_, condition_, Rows::kAll,
                    [&](TupleTableSlot* row) { Meet(row); });
        TupleDesc shape = pg::Call(DateShape);
        for (size_t first = 0; first < keys_.size(); first += datings_.size()) {
            NullableDatum date{Float8GetDatum(DateOf(&keys_[first])), false};
            pg::Call([&] { tuplestore_putvalues(dates, shape, &date.value, &date.isnull); });
        }
        keys_.clear();
        latest_.clear();
    }

private:
    static constexpr uint64_t kNullKey = 0;

    // The rule may have cast a number on its way to the attribute.
    uint64_t KeyOf(size_t dating, TupleTableSlot* row, AttrNumber column, Oid type) const {
        return pg::Call([&] {
            bool is_null = false;
            const Datum id = slot_getattr(row, column, &is_null);
            if (is_null) {
                return kNullKey;
            }
            MemoryContextReset(scratch_);
            MemoryContext caller = MemoryContextSwitchTo(scratch_);
            const bool is_cast = IsOnAxis(type) && id_types_[dating] != datings_[dating].type;
            const uint64_t key = is_cast ? std::bit_cast<uint64_t>(ToAxis(type, id)) : KeyOfValue(id, type);
            MemoryContextSwitchTo(caller);
            return MixKey(dating + 1, key);
        });
    }

    // Where several rows have an id, the event's own is no later than the last.
    void Meet(TupleTableSlot* row) {
        const size_t time = datings_.size();
        for (size_t i = 0; i < datings_.size(); ++i) {
            const auto found = latest_.find(KeyOf(i, row, static_cast<AttrNumber>(i + 1), id_types_[i]));
            if (found != latest_.end() && found->first != kNullKey) {
                const double point = row->tts_isnull[time] ? INFINITY : pg::Call([&] {
                    return ToAxis(time_type_, row->tts_values[time]);
                });
                found->second = std::fmax(found->second, point);
            }
        }
    }

    // Infinity if no row tells.
    double DateOf(const uint64_t* keys) const {
        double date = INFINITY;
        for (size_t i = 0; i < datings_.size(); ++i) {
            const double latest = latest_.at(keys[i]);
            date = std::fmin(date, latest - ReachBack(datings_[i], time_type_, latest));
        }
        return date;
    }

    const RuleSet& rules_;
    const std::vector<Dimension>& datings_;
    Oid table_;
    Oid time_type_;
    const Expr* condition_;
    MemoryContext scratch_;
    std::vector<AttrNumber> columns_;  // of the table: each dating's id, and then the time
    std::vector<Oid> id_types_;
    std::vector<uint64_t> keys_;                   // of the ids, by event and then by dating
    std::unordered_map<uint64_t, double> latest_;  // time by key; NaN until a row is met
};

}  // namespace

TupleDesc DateShape() {
    TupleDesc shape = CreateTemplateTupleDesc(1);
    TupleDescInitEntry(shape, 1, "date", FLOAT8OID, -1, 0);
    return shape;
}

Tuplestorestate* DatesOf(const RuleSet& rules, const Locality& locality, Tuplestorestate* events,
                         const TableConditions* conditions) {
    TupleDesc shape = rules.ColumnsOf(locality.type).shape;
    TupleTableSlot* event = pg::Call([&] { return MakeSingleTupleTableSlot(shape, &TTSOpsMinimalTuple); });
    Tuplestorestate* dates = pg::Call([] { return tuplestore_begin_heap(false, false, work_mem); });
    Dater dater(rules, locality, conditions);
    while (pg::Call([&] {
        CHECK_FOR_INTERRUPTS();
        return tuplestore_gettupleslot(events, true, false, event);
    })) {
        dater.Add(event);
        if (dater.is_full()) {
            dater.Flush(dates);
        }
    }
    dater.Flush(dates);
    pg::Call([&] { tuplestore_rescan(events); });
    return dates;
}

}  // namespace acer
