#include "rules/run/row_image.h"

#include "pg/runtime/guard.h"

extern "C" {
#include "access/htup_details.h"
#include "lib/stringinfo.h"
#include "utils/array.h"
#include "utils/float.h"
#include "utils/typcache.h"
}

namespace acer {

std::span<NullableDatum*> ReadRecords(NullableDatum array, TupleDesc* shape) {
    if (array.isnull) {
        return {};
    }
    Datum* records = nullptr;
    int count = 0;
    ArrayType* rows = DatumGetArrayTypeP(array.value);
    deconstruct_array(rows, ARR_ELEMTYPE(rows), -1, false, TYPALIGN_DOUBLE, &records, nullptr, &count);
    ACER_ASSERT(count > 0);
    HeapTupleHeader first = DatumGetHeapTupleHeader(records[0]);
    *shape = lookup_rowtype_tupdesc_copy(HeapTupleHeaderGetTypeId(first), HeapTupleHeaderGetTypMod(first));
    const int fields = (*shape)->natts;
    Datum* values = palloc_array(Datum, fields);
    bool* nulls = palloc_array(bool, fields);
    NullableDatum** result = palloc_array(NullableDatum*, count);
    for (int i = 0; i < count; ++i) {
        HeapTupleHeader header = DatumGetHeapTupleHeader(records[i]);
        HeapTupleData tuple{HeapTupleHeaderGetDatumLength(header), {}, InvalidOid, header};
        heap_deform_tuple(&tuple, *shape, values, nulls);
        NullableDatum* row = palloc_array(NullableDatum, fields);
        for (int column = 0; column < fields; ++column) {
            row[column] = {values[column], nulls[column]};
        }
        result[i] = row;
    }
    return {result, static_cast<size_t>(count)};
}

char* RowImage::Text(int skipped) const {
    StringInfo text = makeStringInfo();
    const char* separator = "";
    appendStringInfoChar(text, '(');
    for (int i = 0; i < columns; ++i) {
        if (i == skipped || TupleDescAttr(shape, i)->attisdropped) {
            continue;
        }
        Oid output = InvalidOid;
        bool is_varlena = false;
        getTypeOutputInfo(TupleDescAttr(shape, i)->atttypid, &output, &is_varlena);
        appendStringInfo(text, "%s%s", separator,
                         nulls[i] ? "null" : OidOutputFunctionCall(output, values[i]));
        separator = ",";
    }
    appendStringInfoChar(text, ')');
    return text->data;
}

std::string NumberText(double number) {
    return pg::Call([&] { return float8out_internal(number); });
}

Error BadProbability(const std::string& owner, NullableDatum probability) {
    const std::string value = probability.isnull ? "null" : NumberText(DatumGetFloat8(probability.value));
    return Error(probability.isnull ? sqlstate::kNullValueNotAllowed : sqlstate::kNumericValueOutOfRange,
                 "probability of " + owner + " is " + value)
        .Hint("A probability is a number from 0 to 1.");
}

}  // namespace acer
