#include "watch/difference.h"

#include <array>

#include "pg/guard.h"
#include "query/sort_order.h"
#include "rules/query_tree.h"
#include "rules/type_table.h"
#include "watch/alerts.h"
#include "watch/change_log.h"
#include "watch/upgrade_allowance.h"

extern "C" {
#include "access/sysattr.h"
#include "executor/executor.h"
}

namespace acer {
namespace {

using pg::As;

// SELECT column, ..., tableoid, ctid FROM type WHERE condition. May raise a server error.
Query* StoredRowsQuery(Oid type, const EventColumns& columns, const Expr* condition) {
    CheckNoRowSecurity(type);
    RangeTblEntry* entry = TableEntry(type);
    entry->inh = entry->relkind == RELKIND_PARTITIONED_TABLE;
    SetStanding(entry, Standing::kSettled);
    Query* query = MakeSelect();
    AddToFrom(query, entry);
    for (int i = 0; i < columns.shape->natts; ++i) {
        const bool is_dropped = TupleDescAttr(columns.shape, i)->attisdropped;
        AddOutput(query,
                  is_dropped ? As(makeNullConst(INT4OID, -1, InvalidOid)) : As(ColumnOf(query, 1, i + 1)));
    }
    AddOutput(query, ColumnOf(query, 1, TableOidAttributeNumber));
    AddOutput(query, ColumnOf(query, 1, SelfItemPointerAttributeNumber));
    AddCondition(query, pg::Copy(condition));
    return query;
}

// Merges the stored rows with the new events. It lives inside pg::Call().
class Merge {
public:
    Merge(Oid type, const EventColumns& columns, TupleDesc stored_shape, Tuplestorestate* events,
          const Thresholds& thresholds)
        : type_(type),
          columns_(columns),
          thresholds_(thresholds),
          order_(static_cast<int>(columns.attributes.size()) + 1),
          stored_shape_(stored_shape),
          events_(events),
          event_(MakeSingleTupleTableSlot(columns.shape, &TTSOpsMinimalTuple)),
          to_insert_(tuplestore_begin_heap(false, false, work_mem)),
          to_delete_{CreateTemplateTupleDesc(2), tuplestore_begin_heap(false, false, work_mem)},
          alerts_(type, columns) {
        for (const AttrNumber attribute : columns.attributes) {
            order_.Add(columns.shape, attribute);
        }
        // Only for the sort, which needs a key even if the type has no attributes.
        order_.Add(stored_shape, static_cast<AttrNumber>(stored_shape->natts));
        stored_ = order_.BeginSort(stored_shape);
        TupleDescInitEntry(to_delete_.shape, 1, "part", OIDOID, -1, 0);
        TupleDescInitEntry(to_delete_.shape, 2, "place", TIDOID, -1, 0);
        NextEvent();
    }

    void AddStored(TupleTableSlot* row) {
        if (thresholds_.allowance != nullptr && IsSampled(row)) {
            thresholds_.allowance->NoteSampledRow();
        }
        tuplesort_puttupleslot(stored_, row);
    }

    int64 Finish() {
        MeetAllStored();
        while (!TupIsNull(event_)) {
            FinishEvent();
        }
        if (tuplestore_tuple_count(to_delete_.rows) > 0) {
            DeleteRowsAt(type_, to_delete_);
        }
        if (tuplestore_tuple_count(to_insert_) > 0) {
            InsertRows(type_, columns_, to_insert_);
        }
        tuplestore_end(to_delete_.rows);
        tuplestore_end(to_insert_);
        ExecDropSingleTupleTableSlot(event_);
        return alerts_.Store();
    }

private:
    void MeetAllStored() {
        tuplesort_performsort(stored_);
        TupleTableSlot* row = MakeSingleTupleTableSlot(stored_shape_, &TTSOpsMinimalTuple);
        while (tuplesort_gettupleslot(stored_, true, false, row, nullptr)) {
            CHECK_FOR_INTERRUPTS();
            slot_getallattrs(row);
            MeetStored(row);
        }
        ExecDropSingleTupleTableSlot(row);
        tuplesort_end(stored_);
    }

    void MeetStored(TupleTableSlot* stored) {
        int order = 1;
        while (!TupIsNull(event_) && (order = order_.Compare(event_, stored, order_.size() - 1)) < 0) {
            FinishEvent();
        }
        const bool is_event = !TupIsNull(event_) && order == 0;
        if (is_event && !std::exchange(is_met_, true)) {
            stored_probability_ = ProbabilityOf(stored);
            is_stored_ = IsUnchanged(stored);
            if (is_stored_) {
                return;
            }
        } else if (!is_event) {
            AlertIfCrossed(stored, ProbabilityOf(stored), 0);
        }
        const int place = columns_.shape->natts;
        tuplestore_putvalues(to_delete_.rows, to_delete_.shape, stored->tts_values + place,
                             stored->tts_isnull + place);
    }

    void AlertIfCrossed(TupleTableSlot* event, double before, double now) {
        if (!thresholds_.before) {
            return;
        }
        const bool is_covered =
            thresholds_.allowance != nullptr && thresholds_.allowance->Covers(event, before);
        const bool was_raised = (is_covered ? now : before) >= *thresholds_.before;
        if (const bool is_raised = now >= thresholds_.now; is_raised != was_raised) {
            alerts_.Add(event, is_raised, now);
        }
    }

    // 0 for a null, or a column that the table lacks.
    static double NumberIn(const TupleTableSlot* row, AttrNumber column) {
        return column == InvalidAttrNumber || row->tts_isnull[column - 1]
                   ? 0
                   : DatumGetFloat8(row->tts_values[column - 1]);
    }

    double ProbabilityOf(const TupleTableSlot* row) const { return NumberIn(row, columns_.probability); }

    bool IsSampled(const TupleTableSlot* row) const {
        return NumberIn(row, columns_.high) > ProbabilityOf(row);
    }

    bool IsUnchanged(const TupleTableSlot* stored) const {
        return std::ranges::all_of(
            std::array{columns_.probability - 1, columns_.low - 1, columns_.high - 1}, [&](int column) {
                return column < 0 ||
                       (!stored->tts_isnull[column] && DatumGetFloat8(stored->tts_values[column]) ==
                                                           DatumGetFloat8(event_->tts_values[column]));
            });
    }

    void NextEvent() {
        if (tuplestore_gettupleslot(events_, true, false, event_)) {
            slot_getallattrs(event_);
        }
        is_met_ = is_stored_ = false;
        stored_probability_ = 0;
    }

    void FinishEvent() {
        CHECK_FOR_INTERRUPTS();
        AlertIfCrossed(event_, stored_probability_, ProbabilityOf(event_));
        if (!is_stored_) {
            tuplestore_puttupleslot(to_insert_, event_);
        }
        NextEvent();
    }

    Oid type_;
    const EventColumns& columns_;
    const Thresholds& thresholds_;
    SortOrder order_;
    TupleDesc stored_shape_;
    Tuplesortstate* stored_;
    Tuplestorestate* events_;
    TupleTableSlot* event_;  // the next; these three are about it
    bool is_met_ = false;
    bool is_stored_ = false;
    double stored_probability_ = 0;
    Tuplestorestate* to_insert_;
    StoredRows to_delete_;
    Alerts alerts_;
};
static_assert(std::is_trivially_destructible_v<Merge>);

}  // namespace

int64 StoreDifference(const RuleSet& rules, Oid type, Expr* condition, Tuplestorestate* events,
                      const Thresholds& thresholds) {
    const EventColumns columns = EventColumns::Of(type);
    Query* query = pg::Call([&] { return StoredRowsQuery(type, columns, condition); });
    Merge* merge = pg::Call([&] {
        if (columns.probability == InvalidAttrNumber) {
            ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
                    errmsg("cannot watch table \"%s\", which has no column \"%s\"", get_rel_name(type),
                           kProbabilityName),
                    errhint("Add one of type double precision."));
        }
        return pg::New(Merge(type, columns, ExecTypeFromTL(query->targetList), events, thresholds));
    });
    {
        RuleRunner runner(rules);
        const char* subject = "the stored events";
        runner.Run(runner.Plan(query, subject), subject,
                   [&](TupleTableSlot* stored) { pg::Call([&] { merge->AddStored(stored); }); });
    }
    const OwnWrites own(type);
    int64 alerts = 0;
    WriteTogether(type, [&] { alerts = merge->Finish(); });
    return alerts;
}

}  // namespace acer
