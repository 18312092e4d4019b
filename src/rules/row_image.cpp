#include "rules/row_image.h"

#include <bit>

#include "inference/circuit.h"
#include "pg/guard.h"

extern "C" {
#include "common/hashfn.h"
#include "lib/stringinfo.h"
#include "utils/datum.h"
#include "utils/float.h"
#include "utils/lsyscache.h"
}

namespace acer {

std::string_view BytesOf(const Datum& value, const FormData_pg_attribute& column) {
    if (column.attbyval) {
        // What lies above a narrow value in its Datum depends on where it came from.
        const char* bytes = reinterpret_cast<const char*>(&value);
        const int unused = std::endian::native == std::endian::big ? SIZEOF_DATUM - column.attlen : 0;
        return {bytes + unused, static_cast<size_t>(column.attlen)};
    }
    if (column.attlen != -1) {
        return {DatumGetPointer(value), datumGetSize(value, false, column.attlen)};
    }
    const varlena* plain = PG_DETOAST_DATUM_PACKED(value);
    return {VARDATA_ANY(plain), VARSIZE_ANY_EXHDR(plain)};
}

uint64_t KeyOfBytes(std::string_view bytes) {
    return hash_bytes_extended(reinterpret_cast<const unsigned char*>(bytes.data()),
                               static_cast<int>(bytes.size()), 0);
}

uint64_t RowImage::Key() const {
    uint64_t key = 0;
    uint64_t place = 0;
    for (int i = 0; i < columns; ++i) {
        const Form_pg_attribute column = TupleDescAttr(shape, i);
        place += column->attisdropped ? 0 : 1;
        if (!column->attisdropped && !nulls[i]) {
            key = MixKey(key, place + KeyOfBytes(BytesOf(values[i], *column)));
        }
    }
    return key;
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
