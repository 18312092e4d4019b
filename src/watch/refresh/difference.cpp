#include "watch/refresh/difference.h"

#include <array>

#include "expr/sort_order.h"
#include "pg/runtime/guard.h"
#include "pg/trees/query_tree.h"
#include "rules/api/type_table.h"
#include "watch/changes/change_log.h"
#include "watch/locality/conditions.h"
#include "watch/refresh/upgrade_allowance.h"
#include "watch/time/event_dates.h"

extern "C" {
#include "access/sysattr.h"
#include "access/table.h"
#include "access/tableam.h"
#include "executor/executor.h"
#include "utils/snapmgr.h"
}

namespace acer {
namespace {

// A fact is a row that tells what was known of an event, apart from the new inference: its stored row, its
// early inference, or a record in acer.quiet_events. The facts about one event are sorted in this order.
enum class FactKind : uint8_t { kStored, kEarly, kDeleted, kMuted, kDated };
// The columns of a fact that follow those of the type's table. A kDated has its date for a probability.
enum Extra : uint8_t { kPart, kPlace, kKind };

FactKind KindOf(Quiet reason) {
    ACER_ASSERT(reason != Quiet::kCooling);
    return reason == Quiet::kDeleted ? FactKind::kDeleted
           : reason == Quiet::kMuted ? FactKind::kMuted
                                     : FactKind::kDated;
}

// SELECT column, ..., tableoid, ctid, kStored FROM type. May raise a server error.
Query* StoredRowsQuery(Oid type, const EventColumns& columns) {
    CheckRowsAreInReach(type);
    RangeTblEntry* entry = TableEntry(type);
    entry->inh = entry->relkind == RELKIND_PARTITIONED_TABLE;
    SetUncertaintyMark(entry, UncertaintyMark::kResolved);
    Query* query = MakeSelect();
    AddToFrom(query, entry);
    for (int column = 1; column <= columns.shape->natts; ++column) {
        const bool is_filled = std::ranges::binary_search(columns.attributes, column) ||
                               std::ranges::count(columns.probabilities(), column) > 0;
        AddOutput(query,
                  is_filled ? As(ColumnOf(query, 1, column)) : As(makeNullConst(INT4OID, -1, InvalidOid)));
    }
    AddOutput(query, ColumnOf(query, 1, TableOidAttributeNumber));
    AddOutput(query, ColumnOf(query, 1, SelfItemPointerAttributeNumber));
    AddOutput(query, pg::MakeInteger(static_cast<int>(FactKind::kStored)));
    return query;
}

StoredRows RowsOfTypes(std::initializer_list<Oid> types) {
    const StoredRows rows{CreateTemplateTupleDesc(static_cast<int>(types.size())),
                          tuplestore_begin_heap(false, false, work_mem)};
    AttrNumber column = 0;
    for (const Oid type : types) {
        ++column;
        TupleDescInitEntry(rows.shape, column, psprintf("f%d", column), type, -1, 0);
    }
    return rows;
}

// For a write that did not reach all these rows. If one is still in its place, a trigger skipped it;
// otherwise somebody changed it concurrently.
[[noreturn]] void RaiseMissedRows(Oid type, const StoredRows& rows) {
    TupleTableSlot* place = MakeSingleTupleTableSlot(rows.shape, &TTSOpsMinimalTuple);
    tuplestore_select_read_pointer(rows.rows, 0);
    tuplestore_rescan(rows.rows);
    while (tuplestore_gettupleslot(rows.rows, true, false, place)) {
        CHECK_FOR_INTERRUPTS();
        slot_getallattrs(place);
        Relation table = table_open(DatumGetObjectId(place->tts_values[kPart]), AccessShareLock);
        TupleTableSlot* row = table_slot_create(table, nullptr);
        if (table_tuple_fetch_row_version(
                table, reinterpret_cast<ItemPointer>(DatumGetPointer(place->tts_values[kPlace])),
                SnapshotSelf, row)) {
            ereport(
                ERROR, errcode(ERRCODE_TRIGGERED_ACTION_EXCEPTION),
                errmsg("a trigger on \"%s\" kept an event from being changed or removed", get_rel_name(type)),
                errhint("Let it return its row."));
        }
        ExecDropSingleTupleTableSlot(row);
        table_close(table, NoLock);
    }
    RaiseConcurrentUpdate(type);
}

// Merge-joins the sorted facts with the new events. It is used inside pg::Call(), so it has no destructor.
class Merge {
public:
    Merge(Oid type, const EventColumns& columns, TupleDesc fact_shape, const InferredEvents& inferred,
          const QuietEvents& quiet, const Thresholds& thresholds)
        : type_(type),
          columns_(columns),
          inferred_(inferred),
          quiet_(quiet),
          thresholds_(thresholds),
          order_(static_cast<int>(columns.attributes.size()) + 1),
          event_(MakeSingleTupleTableSlot(columns.shape, &TTSOpsMinimalTuple)),
          next_(MakeSingleTupleTableSlot(fact_shape, &TTSOpsMinimalTuple)),
          first_(MakeSingleTupleTableSlot(fact_shape, &TTSOpsMinimalTuple)),
          date_(MakeSingleTupleTableSlot(DateShape(), &TTSOpsMinimalTuple)),
          early_(MakeSingleTupleTableSlot(fact_shape, &TTSOpsMinimalTuple)),
          scratch_(MakeSingleTupleTableSlot(fact_shape, &TTSOpsVirtual)),
          to_insert_(tuplestore_begin_heap(false, false, work_mem)),
          to_delete_(RowsOfTypes({OIDOID, TIDOID})),
          to_update_(RowsOfTypes({OIDOID, TIDOID, FLOAT8OID, FLOAT8OID, FLOAT8OID})),
          crossings_(tuplestore_begin_heap(false, false, work_mem)) {
        ACER_ASSERT(columns.probability != InvalidAttrNumber);
        ACER_ASSERT(inferred.dates == nullptr ||
                    tuplestore_tuple_count(inferred.dates) == tuplestore_tuple_count(inferred.events));
        for (const AttrNumber attribute : columns.attributes) {
            order_.Add(columns.shape, attribute);
        }
        order_.Add(fact_shape, static_cast<AttrNumber>(fact_shape->natts));
        facts_ = order_.BeginSort(fact_shape);
        while (inferred.early_events != nullptr &&
               tuplestore_gettupleslot(inferred.early_events, true, false, event_)) {
            slot_getallattrs(event_);
            AddOther(FactKind::kEarly, event_, {});
        }
    }

    void AddStored(TupleTableSlot* row) {
        if (thresholds_.allowance != nullptr && NumberIn(row, columns_.high) > ProbabilityOf(row)) {
            thresholds_.allowance->NoteSampledRow();
        }
        tuplesort_puttupleslot(facts_, row);
    }

    void AddOther(FactKind kind, const TupleTableSlot* event, ItemPointerData record, double date = 0) {
        CopyToScratch(event);
        if (kind == FactKind::kDated) {
            SetInScratch(columns_.probability - 1, Float8GetDatum(date));
        }
        SetInScratch(columns_.shape->natts + kPlace, PointerGetDatum(&record));
        SetInScratch(columns_.shape->natts + kKind, Int32GetDatum(static_cast<int>(kind)));
        tuplesort_puttupleslot(facts_, scratch_);
    }

    Tuplestorestate* Finish() {
        tuplesort_performsort(facts_);
        NextFact();
        NextEvent();
        while (!TupIsNull(event_) || !TupIsNull(next_)) {
            CHECK_FOR_INTERRUPTS();
            const int order = TupIsNull(next_) ? -1 : TupIsNull(event_) ? 1 : Compare(event_, next_);
            TupleTableSlot* event = order <= 0 ? event_ : nullptr;
            const Known known = order >= 0 ? TakeFacts() : Known{};
            if (!(Redate(event, known) < inferred_.least_open_date)) {
                Reconcile(event, known);
            }
            if (order <= 0) {
                NextEvent();
            }
        }
        tuplesort_end(facts_);
        Write();
        return crossings_;
    }

private:
    // The facts about one event.
    struct Known {
        TupleTableSlot* stored = nullptr;
        TupleTableSlot* early = nullptr;
        std::optional<ItemPointerData> deleted = {};
        std::optional<ItemPointerData> muted = {};
        std::optional<ItemPointerData> dated = {};
        double date = -INFINITY;  // if it has none, it was final when it was last seen
    };

    int Compare(const TupleTableSlot* a, const TupleTableSlot* b) const {
        return order_.Compare(a, b, order_.size() - 1);
    }
    Datum ExtraOf(const TupleTableSlot* fact, Extra extra) const {
        return fact->tts_values[columns_.shape->natts + extra];
    }

    void NextEvent() {
        if (tuplestore_gettupleslot(inferred_.events, true, false, event_)) {
            slot_getallattrs(event_);
        }
    }

    void NextFact() {
        if (tuplesort_gettupleslot(facts_, true, true, next_, nullptr)) {
            slot_getallattrs(next_);
        }
    }

    Known TakeFacts() {
        Known known;
        std::swap(first_, next_);
        Meet(first_, known);
        for (NextFact(); !TupIsNull(next_) && Compare(first_, next_) == 0; NextFact()) {
            CHECK_FOR_INTERRUPTS();
            Meet(next_, known);
        }
        return known;
    }

    // Adds a fact to `known`. Of duplicate stored rows or quiet records, it keeps one and deletes the others.
    void Meet(TupleTableSlot* fact, Known& known) {
        const auto kind = static_cast<FactKind>(DatumGetInt32(ExtraOf(fact, kKind)));
        if (kind == FactKind::kStored && known.stored == nullptr) {
            known.stored = fact;
        } else if (kind == FactKind::kStored) {
            Delete(fact);
        } else if (kind == FactKind::kEarly) {
            known.early = ExecCopySlot(early_, fact);
            slot_getallattrs(early_);
        } else {
            std::optional<ItemPointerData>& record = kind == FactKind::kDeleted ? known.deleted
                                                     : kind == FactKind::kMuted ? known.muted
                                                                                : known.dated;
            known.date = kind == FactKind::kDated ? ProbabilityOf(fact) : known.date;
            Forget(record);
            record = *reinterpret_cast<ItemPointer>(DatumGetPointer(ExtraOf(fact, kPlace)));
        }
    }

    static void Forget(const std::optional<ItemPointerData>& record) {
        if (record) {
            quiet::Remove(*record);
        }
    }

    // Returns the date by which to judge the event, and keeps a record of its least date. The record of a
    // final event never changes, or newer rows with the same ids would open the event again.
    double Redate(const TupleTableSlot* event, const Known& known) {
        const bool has_date = event != nullptr && inferred_.dates != nullptr;
        if (has_date) {
            tuplestore_gettupleslot(inferred_.dates, true, false, date_);
            slot_getallattrs(date_);
        }
        const bool is_present = known.stored != nullptr || known.deleted;
        if (is_present && known.dated && known.date < inferred_.least_open_date) {
            return known.date;
        }
        if (!has_date) {
            Forget(known.dated);
            return known.date;
        }
        const double least = NumberIn(date_, kLeastDate);
        const double greatest = inferred_.has_open_derivations_only ? NumberIn(date_, kGreatestDate) : least;
        if (!known.dated || least != known.date) {
            Forget(known.dated);
            if (is_present || greatest >= inferred_.least_open_date) {
                quiet_.Add(Quiet::kDated, event, least);
            }
        }
        return greatest;
    }

    // `event` is null if it is no longer possible.
    void Reconcile(TupleTableSlot* event, const Known& known) {
        // The early inference applies only to an event that is stored or was deleted. Any other event is
        // added only if both inferences have it.
        if (inferred_.early_events != nullptr && (known.stored != nullptr || known.deleted)) {
            event = known.early != nullptr ? known.early : event;
        } else if (inferred_.early_events != nullptr && known.early == nullptr) {
            event = nullptr;
        }
        // A deleted event stays deleted while it is possible, unless the user has put its row back.
        if (known.deleted && known.stored == nullptr && event != nullptr) {
            Forget(known.muted);
            return;
        }
        Forget(known.deleted);
        const double now = ProbabilityOf(event);
        if (now < thresholds_.now) {
            Forget(known.muted);
        }
        TupleTableSlot* either = event != nullptr ? event : known.stored;
        if (either != nullptr && Crosses(either, ProbabilityOf(known.stored), now) &&
            !(known.muted && now < thresholds_.now)) {
            CopyToScratch(either);
            SetInScratch(columns_.probability - 1, Float8GetDatum(now));
            tuplestore_putvalues(crossings_, columns_.shape, scratch_->tts_values, scratch_->tts_isnull);
        }
        if (event == nullptr && known.stored != nullptr) {
            Delete(known.stored);
        } else if (event != nullptr && known.stored == nullptr) {
            tuplestore_putvalues(to_insert_, columns_.shape, event->tts_values, event->tts_isnull);
        } else if (event != nullptr) {
            Update(known.stored, event);
        }
    }

    bool Crosses(TupleTableSlot* event, double before, double now) const {
        if (!thresholds_.before) {
            return false;
        }
        const bool is_covered =
            thresholds_.allowance != nullptr && thresholds_.allowance->Covers(event, before);
        return ((is_covered ? now : before) >= *thresholds_.before) != (now >= thresholds_.now);
    }

    // 0 for a null, or for a row or a column that is missing.
    static double NumberIn(const TupleTableSlot* row, AttrNumber column) {
        return row == nullptr || column == InvalidAttrNumber || row->tts_isnull[column - 1]
                   ? 0
                   : DatumGetFloat8(row->tts_values[column - 1]);
    }

    double ProbabilityOf(const TupleTableSlot* row) const { return NumberIn(row, columns_.probability); }

    void CopyToScratch(const TupleTableSlot* event) {
        ExecStoreAllNullTuple(scratch_);
        std::copy_n(event->tts_values, columns_.shape->natts, scratch_->tts_values);
        std::copy_n(event->tts_isnull, columns_.shape->natts, scratch_->tts_isnull);
    }

    void SetInScratch(int index, Datum value) {
        scratch_->tts_values[index] = value;
        scratch_->tts_isnull[index] = false;
    }

    void Delete(const TupleTableSlot* stored) const {
        const int extras = columns_.shape->natts;
        tuplestore_putvalues(to_delete_.rows, to_delete_.shape, stored->tts_values + extras,
                             stored->tts_isnull + extras);
    }

    // In place, so that the row keeps the user's own columns.
    void Update(const TupleTableSlot* stored, const TupleTableSlot* event) const {
        Datum values[] = {ExtraOf(stored, kPart), ExtraOf(stored, kPlace), 0, 0, 0};
        bool nulls[lengthof(values)] = {};
        Datum* value = values + 2;
        bool differs = false;
        for (const AttrNumber column : columns_.probabilities()) {
            *value++ = Float8GetDatum(NumberIn(event, column));
            differs |= column != InvalidAttrNumber && (stored->tts_isnull[column - 1] ||
                                                       NumberIn(stored, column) != NumberIn(event, column));
        }
        if (differs) {
            tuplestore_putvalues(to_update_.rows, to_update_.shape, values, nulls);
        }
    }

    void Write() const {
        const int64 deletes = tuplestore_tuple_count(to_delete_.rows);
        const int64 updates = tuplestore_tuple_count(to_update_.rows);
        if (deletes > 0 && DeleteRowsAt(type_, to_delete_) != deletes) {
            RaiseMissedRows(type_, to_delete_);
        }
        if (updates > 0 && UpdateProbabilities(type_, columns_, to_update_) != updates) {
            RaiseMissedRows(type_, to_update_);
        }
        if (tuplestore_tuple_count(to_insert_) > 0) {
            InsertRowsUnaltered(type_, columns_, to_insert_);
        }
        std::ranges::for_each(std::array{to_delete_.rows, to_update_.rows, to_insert_}, tuplestore_end);
    }

    Oid type_;
    const EventColumns& columns_;
    const InferredEvents& inferred_;
    const QuietEvents& quiet_;
    const Thresholds& thresholds_;
    SortOrder order_;
    Tuplesortstate* facts_;
    TupleTableSlot* event_;  // the next new event
    TupleTableSlot* next_;   // the next fact
    TupleTableSlot* first_;  // the first fact about the current event
    TupleTableSlot* date_;
    TupleTableSlot* early_;
    TupleTableSlot* scratch_;
    Tuplestorestate* to_insert_;
    StoredRows to_delete_;
    StoredRows to_update_;
    Tuplestorestate* crossings_;
};
static_assert(std::is_trivially_destructible_v<Merge>);

}  // namespace

Tuplestorestate* StoreDifference(const RuleSet& rules, Oid type, const EventColumns& columns,
                                 const InferredEvents& inferred, Region& region, const QuietEvents& quiet,
                                 const Thresholds& thresholds) {
    Query* query = pg::Call([&] { return StoredRowsQuery(type, columns); });
    Merge* merge = pg::Call([&] {
        return pg::New(Merge(type, columns, ExecTypeFromTL(query->targetList), inferred, quiet, thresholds));
    });
    {
        TableConditions conditions{{{type, inferred.condition}}, inferred.family};
        RuleRunner runner(rules, inferred.condition != nullptr ? &conditions : nullptr);
        const char* subject = "the stored events";
        runner.Run(runner.Plan(query, subject), subject,
                   [&](TupleTableSlot* stored) { pg::Call([&] { merge->AddStored(stored); }); });
    }
    if (quiet.has_any()) {
        const RowTest test = pg::Call([&] { return RowTest(inferred.condition); });
        quiet.Visit(region, [&](const quiet::Record& record, TupleTableSlot* event) {
            if (test.Passes(event)) {
                merge->AddOther(KindOf(record.reason), event, record.row, record.date);
            }
        });
    }
    const OwnWrites own(type);
    Tuplestorestate* crossings = nullptr;
    WriteTogether(type, [&] { crossings = merge->Finish(); });
    return crossings;
}

}  // namespace acer
