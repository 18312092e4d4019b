#include "index/storage/columns.h"

#include <charconv>
#include <cmath>

#include "index/storage/page.h"
#include "pg/runtime/guard.h"

extern "C" {
#include "utils/numeric.h"
#include "utils/uuid.h"
}

namespace acer {
namespace {

static_assert(INDEX_MAX_KEYS <= kMaxColumns);

constexpr std::array kColumnTypes = std::to_array<ColumnType>({
    {BOOLOID, KeyKind::kInteger, true, false},
    {INT2OID, KeyKind::kInteger, true, true},
    {INT4OID, KeyKind::kInteger, true, true},
    {INT8OID, KeyKind::kInteger, true, true},
    {ANYENUMOID, KeyKind::kInteger, true, false},
    {DATEOID, KeyKind::kInteger, false, true},
    {TIMESTAMPOID, KeyKind::kInteger, false, true},
    {TIMESTAMPTZOID, KeyKind::kInteger, false, true},
    {FLOAT4OID, KeyKind::kFloat32, false, false},
    {FLOAT8OID, KeyKind::kFloat, false, true},
    {NUMERICOID, KeyKind::kDecimal, false, true},
    {TEXTOID, KeyKind::kString, true, false},
    {BPCHAROID, KeyKind::kString, true, false},
    {UUIDOID, KeyKind::kString, true, false},
    {INETOID, KeyKind::kString, false, false},
});

Error WrongType(Relation index, int column, const char* role) {
    const Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(index), column);
    const char* type = pg::Call([&] { return format_type_be(attribute->atttypid); });
    return {sqlstate::kDatatypeMismatch, std::string("column \"") + NameStr(attribute->attname) +
                                             "\" of type " + type + " cannot be " + role +
                                             " of an acer index"};
}

uint8_t Tag(size_t count) {
    return static_cast<uint8_t>(std::min<size_t>(count, kInexactTag));
}

// Equal values of these types have equal bytes, once a char(n) has lost its trailing blanks.
Cell VarlenaCell(Oid type, Datum value, StringSpace& space) {
    auto* const stored = reinterpret_cast<varlena*>(DatumGetPointer(value));
    const bool toasted = VARATT_IS_COMPRESSED(stored) || VARATT_IS_EXTERNAL(stored);
    varlena* const plain = toasted ? pg::Call([&] { return pg_detoast_datum_packed(stored); }) : stored;
    const std::string_view bytes(VARDATA_ANY(plain), VARSIZE_ANY_EXHDR(plain));
    const size_t size = type == BPCHAROID ? bytes.find_last_not_of(' ') + 1 : bytes.size();
    Cell cell = MakeStringCell(bytes.substr(0, size), space);
    cell.tag = std::max(cell.tag, Tag(bytes.size() - size));
    if (plain != stored) {
        pfree(plain);
    }
    return cell;
}

Cell NumericCell(Datum value) {
    char* text = pg::Call([&] {
        const Datum plain = PointerGetDatum(PG_DETOAST_DATUM(value));
        char* digits = DatumGetCString(DirectFunctionCall1(numeric_out, plain));
        if (plain != value) {
            pfree(DatumGetPointer(plain));
        }
        return digits;
    });
    const Decimal decimal = ParseDecimal(text);
    pfree(text);
    return {decimal.key, decimal.is_short ? Tag(decimal.scale) : kInexactTag, {}};
}

Datum NumericValue(const Cell& cell) {
    if (const std::optional<int64_t> digits = ScaleDecimal(cell.key, cell.tag)) {
        return NumericGetDatum(int64_div_fast_to_numeric(*digits, cell.tag));
    }
    // The shortest text that gives a short decimal's double back is that decimal.
    std::array<char, 32> text{};
    std::to_chars(text.data(), text.data() + text.size() - 1, FloatOf(cell.key),
                  std::chars_format::scientific);
    const Datum value = DirectFunctionCall3(numeric_in, CStringGetDatum(text.data()),
                                            ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
    return DirectFunctionCall2(numeric_round, value, Int32GetDatum(cell.tag));
}

// In place, because copying a cell that was just written field by field stalls the processor.
inline void FillCell(Oid type, Datum value, StringSpace& space, Cell& cell) {
    cell.tag = 0;
    switch (type) {
        case BOOLOID:
            cell.key = IntegerKey(DatumGetBool(value) ? 1 : 0);
            break;
        case INT2OID:
            cell.key = IntegerKey(DatumGetInt16(value));
            break;
        case INT4OID:
        case DATEOID:
            cell.key = IntegerKey(DatumGetInt32(value));
            break;
        case INT8OID:
        case TIMESTAMPOID:
        case TIMESTAMPTZOID:
            cell.key = IntegerKey(DatumGetInt64(value));
            break;
        case ANYENUMOID:
            cell.key = IntegerKey(DatumGetObjectId(value));
            break;
        case FLOAT4OID:
            cell.key = FloatKey(DatumGetFloat4(value));
            break;
        case FLOAT8OID:
            cell.key = FloatKey(DatumGetFloat8(value));
            break;
        case NUMERICOID:
            cell = NumericCell(value);
            break;
        case UUIDOID:
            cell = MakeStringCell({DatumGetPointer(value), UUID_LEN}, space);
            break;
        default:
            cell = VarlenaCell(type, value, space);
    }
}

// Gives -0 the key of 0, and all NaNs one key, because equal times must be recognised as a tie.
Cell AsFloatTime(const Cell& cell) {
    const double time = FloatOf(cell.key);
    const Key key = FloatKey(std::isnan(time) ? std::numeric_limits<double>::quiet_NaN()
                             : time == 0      ? 0
                                              : time);
    return {key, key == cell.key ? cell.tag : kInexactTag, {}};
}

}  // namespace

const ColumnType* FindColumnType(Oid type) {
    const auto* found = std::ranges::find(kColumnTypes, type, &ColumnType::oid);
    return found == kColumnTypes.end() ? nullptr : found;
}

IndexColumns DescribeColumns(Relation index, bool has_type) {
    IndexColumns columns;
    Schema& schema = columns.schema;
    schema.columns = IndexRelationGetNumberOfKeyAttributes(index);
    schema.has_type = has_type;
    if (schema.columns <= schema.time_column()) {
        throw Error(sqlstate::kInvalidObjectDefinition, "an acer index needs a kind column and a time")
            .Hint(
                "List the kind column, the time, then any attributes. If the table has no kind column, add "
                "WITH (event_type = off).");
    }
    for (int column = 0; column < schema.columns; ++column) {
        const ColumnType* type = FindColumnType(index->rd_opcintype[column]);
        if (type == nullptr) {
            throw WrongType(index, column, "part").Hint("Use one of acer's own operator classes.");
        }
        if (has_type && column == 0 && !type->can_be_event_type) {
            throw WrongType(index, column, "the kind column")
                .Detail(
                    "A kind column is text, varchar, char, an enum, smallint, integer, bigint, boolean or "
                    "uuid.")
                .Hint(
                    "List the kind column first and the time second. If the table has no kind column, add "
                    "WITH (event_type = off).");
        }
        if (column == schema.time_column() && !type->can_be_time) {
            throw WrongType(index, column, "the time")
                .Detail(
                    "A time is timestamptz, timestamp, date, smallint, integer, bigint, double precision or "
                    "numeric.")
                .Hint(
                    has_type
                        ? "List the kind column first and the time second. If the table has no kind column, "
                          "add WITH (event_type = off)."
                        : "With event_type = off, list the time first.");
        }
        columns.types[column] = type->oid;
        schema.kinds[column] = type->kind;
    }
    return columns;
}

IndexColumns ReadColumns(Relation index) {
    const Meta meta = ReadMeta(index);
    IndexColumns columns = DescribeColumns(index, meta.has_type != 0);
    columns.schema.has_key_lists = meta.version >= kKeyListsVersion;
    return columns;
}

Cell MakeCell(Oid type, Datum value, StringSpace& space) {
    Cell cell;
    FillCell(type, value, space, cell);
    return cell;
}

const Cells& CellMaker::Make(const Datum* values, const bool* is_null) {
    for (int column = 0; column < columns_.schema.columns; ++column) {
        if (is_null[column]) {
            cells_[column] = {};
        } else {
            FillCell(columns_.types[column], values[column], strings_[column], cells_[column]);
        }
    }
    const int time = columns_.schema.time_column();
    if (columns_.types[time] == FLOAT8OID && !is_null[time]) {
        cells_[time] = AsFloatTime(cells_[time]);
    }
    return cells_;
}

Datum ValueOfKey(Oid type, Key key) {
    switch (type) {
        case BOOLOID:
            return BoolGetDatum(IntegerOf(key) != 0);
        case INT2OID:
            return Int16GetDatum(static_cast<int16>(IntegerOf(key)));
        case INT4OID:
        case DATEOID:
            return Int32GetDatum(static_cast<int32>(IntegerOf(key)));
        case ANYENUMOID:
            return ObjectIdGetDatum(static_cast<Oid>(IntegerOf(key)));
        case FLOAT4OID:
            return Float4GetDatum(static_cast<float>(FloatOf(key)));
        case FLOAT8OID:
            return Float8GetDatum(FloatOf(key));
        default:
            return Int64GetDatum(IntegerOf(key));
    }
}

Datum MakeValue(Oid type, const Cell& cell, ValueSpace& space, MemoryContext context) {
    ACER_ASSERT(cell.tag < kInexactTag);
    char* bytes = space.bytes.data();
    switch (type) {
        case NUMERICOID:
            return pg::Call([&] {
                MemoryContext caller = MemoryContextSwitchTo(context);
                const Datum value = NumericValue(cell);
                MemoryContextSwitchTo(caller);
                return value;
            });
        case UUIDOID:
            cell.string.copy(bytes, UUID_LEN);
            return PointerGetDatum(bytes);
        case TEXTOID:
        case BPCHAROID:
        case INETOID: {
            const size_t size = cell.string.copy(bytes + VARHDRSZ, sizeof(StringSpace));
            std::memset(bytes + VARHDRSZ + size, ' ', cell.tag);
            SET_VARSIZE(bytes, VARHDRSZ + size + cell.tag);
            return PointerGetDatum(bytes);
        }
        default:
            return ValueOfKey(type, cell.key);
    }
}

}  // namespace acer
