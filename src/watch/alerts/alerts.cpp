#include "watch/alerts/alerts.h"

#include "pg/runtime/rights.h"
#include "watch/alerts/alert_columns.h"
#include "watch/alerts/alert_security.h"

extern "C" {
#include "access/xact.h"
#include "catalog/indexing.h"
#include "commands/sequence.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
}

namespace acer {
namespace {

enum Column : uint8_t { kId, kAt, kType, kChange, kEvent, kProbability, kKeyColumns, kColumns };

constexpr store::Table kAlerts = {"stored_alerts", kColumns, kType + 1};
constexpr store::Path kAlertsByType = {kAlerts, "stored_alerts_event_type_idx", kType + 1};

// to_jsonb(ROW(attribute, ...))
Expr* AttributesAsJson(const EventColumns& columns) {
    RowExpr* row = pg::MakeRow(NIL, NIL);
    for (const AttrNumber attribute : columns.attributes) {
        const Form_pg_attribute column = TupleDescAttr(columns.shape, attribute - 1);
        row->args = lappend(
            row->args, makeVar(1, attribute, column->atttypid, column->atttypmod, column->attcollation, 0));
        row->colnames = lappend(row->colnames, makeString(NameStr(column->attname)));
    }
    return As<Expr>(
        makeFuncExpr(F_TO_JSONB, JSONBOID, list_make1(row), InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL));
}

}  // namespace

Alerts::Alerts(Oid type, const EventColumns& columns)
    : type_(type),
      rows_(tuplestore_begin_heap(false, false, work_mem)),
      context_(CreateStandaloneExprContext()),
      to_json_(ExecInitExpr(AttributesAsJson(columns), nullptr)) {
    Relation table = store::Open(kAlerts, AccessShareLock);
    shape_ = CreateTupleDescCopy(RelationGetDescr(table));
    table_close(table, NoLock);
}

void Alerts::Add(TupleTableSlot* event, bool is_raised, double probability) {
    MemoryContext caller = MemoryContextSwitchTo(context_->ecxt_per_tuple_memory);
    store::Row row;
    context_->ecxt_scantuple = event;
    row.values[kType] = ObjectIdGetDatum(type_);
    row.values[kChange] = CStringGetTextDatum(is_raised ? "raised" : "retracted");
    row.values[kEvent] = ExecEvalExpr(to_json_, context_, &row.nulls[kEvent]);
    row.values[kProbability] = Float8GetDatum(probability);
    if (key_columns_ == 0) {
        MemoryContextSwitchTo(context_->ecxt_per_query_memory);
        key_columns_ = ColumnsBehind(type_, DatumGetJsonbP(row.values[kEvent]));
    }
    row.values[kKeyColumns] = key_columns_;
    tuplestore_putvalues(rows_, shape_, row.values, row.nulls);
    MemoryContextSwitchTo(caller);
    ResetExprContext(context_);
}

int64 Alerts::Store() {
    const int64 count = tuplestore_tuple_count(rows_);
    if (count > 0) {
        // The lock makes ids rise in commit order, so a consumer that has read one never finds a lesser.
        const Oid ids = store::OidOf("alert_ids");
        LockName(ids, "commit order");
        Relation table = store::Open(kAlerts, RowExclusiveLock);
        CatalogIndexState indexes = CatalogOpenIndexes(table);
        TupleTableSlot* alert = MakeSingleTupleTableSlot(shape_, &TTSOpsMinimalTuple);
        const TimestampTz now = GetCurrentTimestamp();
        while (tuplestore_gettupleslot(rows_, true, false, alert)) {
            CHECK_FOR_INTERRUPTS();
            slot_getallattrs(alert);
            alert->tts_values[kId] = Int64GetDatum(nextval_internal(ids, false));
            alert->tts_values[kAt] = TimestampTzGetDatum(now);
            MemoryContext caller = MemoryContextSwitchTo(context_->ecxt_per_tuple_memory);
            CatalogTupleInsertWithInfo(table, heap_form_tuple(shape_, alert->tts_values, alert->tts_isnull),
                                       indexes);
            MemoryContextSwitchTo(caller);
            ResetExprContext(context_);
        }
        ExecDropSingleTupleTableSlot(alert);
        CatalogCloseIndexes(indexes);
        table_close(table, NoLock);
        CommandCounterIncrement();
    }
    tuplestore_end(rows_);
    FreeExprContext(context_, true);
    return count;
}

void ForgetAlerts(Oid type) {
    store::Delete(kAlertsByType, ObjectIdGetDatum(type));
}

ACER_FUNCTION(acer_readable_alerts) {
    InitMaterializedSRF(fcinfo, 0);
    Tuplestorestate* result = As<ReturnSetInfo>(fcinfo->resultinfo)->setResult;
    // A dump must also succeed before ALTER EXTENSION has added the last column.
    const bool is_updated = store::IsUpdated();
    const store::Table alerts = {kAlerts.name, is_updated ? kColumns : kKeyColumns, kAlerts.subject};
    store::Scan({alerts}, 0, GetActiveSnapshot(), [&](Relation relation, HeapTuple alert) {
        CHECK_FOR_INTERRUPTS();
        const store::Row row = store::Row::Of(relation, alert);
        const Oid type = row.relation(kType);
        if (is_updated ? MayReadAlert(fcinfo->flinfo, {type, row.values[kEvent], row.values[kKeyColumns],
                                                       row.values[kProbability]})
                       : RelationExists(type) && pg::MayReadAllRows(type)) {
            tuplestore_puttuple(result, alert);
        }
        return true;
    });
    return 0;
}

void RestoreAlert(const store::Row& row) {
    store::Insert(kAlerts, row);
}

void WarnOfMissingAlerts(Oid type) {
    ereport(
        WARNING, errmsg("the watch on %s was restored without its alerts", QualifiedName(type)),
        errdetail("acer.alerts lacks those that it gave before the dump, and new ones may have lower ids."),
        errhint("To bring them, dump the whole database, or add --schema=acer. Otherwise have each "
                "consumer read on from this database's ids."));
}

}  // namespace acer
