#include "watch/storage/quiet_table.h"

#include <array>

#include "pg/runtime/guard.h"
#include "pg/runtime/rights.h"
#include "pg/runtime/subtransaction.h"

extern "C" {
#include "catalog/indexing.h"
#include "funcapi.h"
#include "utils/datum.h"
#include "utils/float.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
}

namespace acer::quiet {
namespace {

enum Column : uint8_t { kType, kReason, kPlace, kSince, kTexts, kImage, kDate, kColumns };

constexpr store::Table kQuiet = {"quiet_events", kColumns, kType + 1};
constexpr store::Path kByPlace = {kQuiet, "quiet_events_place_idx", kType + 1};
constexpr store::Path kByTime = {kQuiet, "quiet_events_since_idx", kType + 1};

// Returns the level for AtEOXact_GUC().
int UsePortableStyles() {
    const int level = NewGUCNestLevel();
    const auto set = [](bool is_needed, const char* name, const char* value) {
        if (is_needed) {
            set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
        }
    };
    set(DateStyle != USE_ISO_DATES, "DateStyle", "ISO");
    set(IntervalStyle != INTSTYLE_POSTGRES, "IntervalStyle", "postgres");
    set(extra_float_digits < 1, "extra_float_digits", "1");
    return level;
}

// Fills in the first two scan keys. The caller has set the rest.
void ScanIndex(const store::Path& path, Oid type, Quiet reason, std::span<ScanKeyData> keys,
               Snapshot snapshot, Visitor visit) {
    ScanKeyInit(keys.data(), kType + 1, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(type));
    ScanKeyInit(&keys[1], kReason + 1, BTEqualStrategyNumber, F_CHAREQ,
                CharGetDatum(static_cast<char>(reason)));
    Relation table = store::Open(kQuiet, AccessShareLock);
    SysScanDesc scan = systable_beginscan(table, store::OidOf(path.index), true, snapshot,
                                          static_cast<int>(keys.size()), keys.data());
    MemoryContext record_memory =
        AllocSetContextCreate(CurrentMemoryContext, "acer quiet event", ALLOCSET_DEFAULT_SIZES);
    while (HeapTuple tuple = systable_getnext(scan)) {
        CHECK_FOR_INTERRUPTS();
        MemoryContext caller = MemoryContextSwitchTo(record_memory);
        const store::Row row = store::Row::Of(table, tuple);
        visit({reason,
               DatumGetFloat8(row.values[kPlace]),
               DatumGetTimestampTz(row.values[kSince]),
               {PointerGetDatum(PG_DETOAST_DATUM_COPY(row.values[kTexts])),
                row.nulls[kImage] ? nullptr : DatumGetByteaPCopy(row.values[kImage])},
               DatumGetFloat8(row.values[kDate]),
               tuple->t_self});
        MemoryContextSwitchTo(caller);
        MemoryContextReset(record_memory);
    }
    MemoryContextDelete(record_memory);
    systable_endscan(scan);
    table_close(table, AccessShareLock);
}

Datum TextsOf(const TupleTableSlot* slot, std::span<const AttrNumber> columns) {
    const int level = UsePortableStyles();
    ArrayBuildState* texts = initArrayResult(TEXTOID, CurrentMemoryContext, false);
    for (const AttrNumber column : columns) {
        Oid output = InvalidOid;
        bool is_varlena = false;
        getTypeOutputInfo(TupleDescAttr(slot->tts_tupleDescriptor, column - 1)->atttypid, &output,
                          &is_varlena);
        const bool is_null = slot->tts_isnull[column - 1];
        accumArrayResult(
            texts,
            is_null ? 0 : CStringGetTextDatum(OidOutputFunctionCall(output, slot->tts_values[column - 1])),
            is_null, TEXTOID, CurrentMemoryContext);
    }
    AtEOXact_GUC(true, level);
    return makeArrayResult(texts, CurrentMemoryContext);
}

bool ReadTexts(Datum texts, std::span<const AttrNumber> columns, TupleTableSlot* slot) {
    Datum* values = nullptr;
    bool* nulls = nullptr;
    int count = 0;
    deconstruct_array(DatumGetArrayTypeP(texts), TEXTOID, -1, false, TYPALIGN_INT, &values, &nulls, &count);
    ExecStoreAllNullTuple(slot);
    const auto read = [&] {
        for (int i = 0; i < count; ++i) {
            const Form_pg_attribute column = TupleDescAttr(slot->tts_tupleDescriptor, columns[i] - 1);
            Oid input = InvalidOid;
            Oid parameter = InvalidOid;
            getTypeInputInfo(column->atttypid, &input, &parameter);
            slot->tts_isnull[columns[i] - 1] = nulls[i];
            slot->tts_values[columns[i] - 1] =
                nulls[i] ? 0
                         : OidInputFunctionCall(input, TextDatumGetCString(values[i]), parameter,
                                                column->atttypmod);
        }
    };
    return count == std::ssize(columns) && pg::Enter([&] {
               const std::exception_ptr failure =
                   pg::TryInSubtransaction(pg::OnSuccess::kCommit, [&] { pg::Call(read); });
               if (failure != nullptr && !pg::MayBeCausedByData(failure)) {
                   std::rethrow_exception(failure);
               }
               return failure == nullptr;
           });
}

const bytea* ImageOf(const TupleTableSlot* slot, std::span<const AttrNumber> columns) {
    StringInfo image = makeStringInfo();
    for (const AttrNumber number : columns) {
        const Form_pg_attribute column = TupleDescAttr(slot->tts_tupleDescriptor, number - 1);
        const bool is_null = slot->tts_isnull[number - 1];
        Datum value = slot->tts_values[number - 1];
        value = !is_null && column->attlen == -1 ? PointerGetDatum(PG_DETOAST_DATUM(value)) : value;
        appendBinaryStringInfo(image, reinterpret_cast<const char*>(&column->atttypid), sizeof(Oid));
        const auto size =
            static_cast<int>(datumEstimateSpace(value, is_null, column->attbyval, column->attlen));
        enlargeStringInfo(image, size);
        char* end = image->data + image->len;
        datumSerialize(value, is_null, column->attbyval, column->attlen, &end);
        image->len += size;
    }
    return cstring_to_text_with_len(image->data, image->len);
}

// Returns false unless the image was made from columns of the same types.
bool ReadImage(const bytea* image, std::span<const AttrNumber> columns, TupleTableSlot* slot) {
    char* next = const_cast<char*>(VARDATA(image));
    const char* end = next + VARSIZE(image) - VARHDRSZ;
    ExecStoreAllNullTuple(slot);
    for (const AttrNumber column : columns) {
        if (next == end ||
            memcmp(next, &TupleDescAttr(slot->tts_tupleDescriptor, column - 1)->atttypid, sizeof(Oid)) != 0) {
            return false;
        }
        next += sizeof(Oid);
        slot->tts_values[column - 1] = datumRestore(&next, &slot->tts_isnull[column - 1]);
    }
    return next == end;
}

}  // namespace

Values Values::Of(const TupleTableSlot* slot, std::span<const AttrNumber> columns) {
    return {TextsOf(slot, columns), ImageOf(slot, columns)};
}

bool Values::Read(std::span<const AttrNumber> columns, TupleTableSlot* slot) const {
    return (image != nullptr && ReadImage(image, columns, slot)) || ReadTexts(texts, columns, slot);
}

bool Values::IsSpeltAs(const Values& other) const {
    return datum_image_eq(texts, other.texts, false, -1);
}

bool HasAny(Oid type) {
    bool has = false;
    store::Scan(kByPlace, ObjectIdGetDatum(type), GetActiveSnapshot(),
                [&](Relation, HeapTuple) { return !(has = true); });
    return has;
}

void Scan(Oid type, Quiet reason, Range places, Snapshot snapshot, Visitor visit) {
    std::array<ScanKeyData, 4> keys{};
    ScanKeyInit(&keys[2], kPlace + 1, BTGreaterEqualStrategyNumber, F_FLOAT8GE, Float8GetDatum(places.low));
    ScanKeyInit(&keys[3], kPlace + 1, BTLessEqualStrategyNumber, F_FLOAT8LE, Float8GetDatum(places.high));
    ScanIndex(kByPlace, type, reason, keys, snapshot, visit);
}

void Add(Oid type, const Record& record) {
    store::Row row{{ObjectIdGetDatum(type), CharGetDatum(static_cast<char>(record.reason)),
                    Float8GetDatum(record.place), TimestampTzGetDatum(record.since), record.values.texts,
                    PointerGetDatum(record.values.image), Float8GetDatum(record.date)}};
    row.nulls[kImage] = record.values.image == nullptr;
    // Unlike store::Insert(), this uses up no command id.
    Relation table = store::Open(kQuiet, RowExclusiveLock);
    CatalogTupleInsert(table, heap_form_tuple(RelationGetDescr(table), row.values, row.nulls));
    table_close(table, NoLock);
}

void Remove(ItemPointerData row) {
    Relation table = store::Open(kQuiet, RowExclusiveLock);
    CatalogTupleDelete(table, &row);
    table_close(table, NoLock);
}

void RemoveOlder(Oid type, Quiet reason, TimestampTz until) {
    std::array<ScanKeyData, 3> keys{};
    ScanKeyInit(&keys[2], kSince + 1, BTLessEqualStrategyNumber, F_TIMESTAMPTZ_LE,
                TimestampTzGetDatum(until));
    ScanIndex(kByTime, type, reason, keys, SnapshotSelf, [](const Record& record) { Remove(record.row); });
}

void Forget(Oid type) {
    store::Delete(kByPlace, ObjectIdGetDatum(type));
}

ACER_FUNCTION(acer_readable_quiet_events) {
    InitMaterializedSRF(fcinfo, 0);
    Tuplestorestate* result = As<ReturnSetInfo>(fcinfo->resultinfo)->setResult;
    store::Scan({kQuiet}, 0, GetActiveSnapshot(), [&](Relation relation, HeapTuple record) {
        CHECK_FOR_INTERRUPTS();
        const Oid type = store::Row::Of(relation, record).relation(kType);
        if (RelationExists(type) && pg::MayReadAllRows(type)) {
            tuplestore_puttuple(result, record);
        }
        return true;
    });
    return 0;
}

}  // namespace acer::quiet
