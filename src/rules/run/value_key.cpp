#include "rules/run/value_key.h"

#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "inference/circuit/circuit.h"
#include "pg/trees/nodes.h"
#include "rules/storage/relations.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_authid_d.h"
#include "catalog/pg_collation_d.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_namespace_d.h"
#include "catalog/pg_operator_d.h"
#include "catalog/pg_proc_d.h"
#include "catalog/pg_ts_config_d.h"
#include "catalog/pg_ts_dict_d.h"
#include "common/hashfn.h"
#include "utils/array.h"
#include "utils/datum.h"
#include "utils/float.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/guc.h"
#include "utils/multirangetypes.h"
#include "utils/rangetypes.h"
#include "utils/typcache.h"
}

namespace acer {
namespace {

std::string_view PlainBytes(const Datum& value, int16 length, bool by_value) {
    if (by_value) {
        // What lies above a narrow value in its Datum depends on where it came from.
        const char* bytes = reinterpret_cast<const char*>(&value);
        const int unused = std::endian::native == std::endian::big ? SIZEOF_DATUM - length : 0;
        return {bytes + unused, static_cast<size_t>(length)};
    }
    if (length != -1) {
        return {DatumGetPointer(value), datumGetSize(value, false, length)};
    }
    const varlena* plain = PG_DETOAST_DATUM_PACKED(value);
    return {VARDATA_ANY(plain), VARSIZE_ANY_EXHDR(plain)};
}

uint64_t KeyOfPlain(Datum value, int16 length, bool by_value) {
    return KeyOfBytes(PlainBytes(value, length, by_value));
}

// Whether the type is known to store a value in the same bytes, however it came about.
bool HasOneStoredForm(Oid type) {
    switch (type) {
        case BITOID:
        case BOOLOID:
        case BPCHAROID:
        case BYTEAOID:
        case CHAROID:
        case CIDROID:
        case INETOID:
        case INT2OID:
        case INTERVALOID:
        case JSONBOID:
        case JSONOID:
        case MACADDR8OID:
        case MACADDROID:
        case MONEYOID:
        case NAMEOID:
        case OIDOID:
        case PG_LSNOID:
        case TIDOID:
        case TIMEOID:
        case TIMETZOID:
        case UUIDOID:
        case VARBITOID:
        case VARCHAROID:
            return true;
        default:
            return false;
    }
}

// The settings that output functions are known to heed, and the values that they are given meanwhile.
constexpr std::array<std::pair<const char*, const char*>, 6> kOutputSettings = {{
    {"bytea_output", "hex"},
    {"DateStyle", "ISO, MDY"},
    {"extra_float_digits", "1"},
    {"IntervalStyle", "postgres"},
    {"lc_monetary", "C"},
    {"TimeZone", "UTC"},
}};

// The binary output would not do: that of a tsquery shows how its ANDs are nested, which a dump forgets.
uint64_t KeyOfText(Datum value, Oid type) {
    int level = 0;
    for (const auto& [name, setting] : kOutputSettings) {
        if (strcmp(GetConfigOption(name, false, false), setting) != 0) {
            level = level != 0 ? level : NewGUCNestLevel();
            set_config_option(name, setting, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
        }
    }
    Oid output = InvalidOid;
    bool is_varlena = false;
    getTypeOutputInfo(type, &output, &is_varlena);
    const uint64_t key = KeyOfBytes(OidOutputFunctionCall(output, value));
    if (level != 0) {
        AtEOXact_GUC(true, level);
    }
    return key;
}

// The type's own output would depend on search_path, and the quotes depend on quote_all_identifiers.
uint64_t KeyOfObject(Oid catalog, Oid object) {
    const ObjectAddress address{catalog, object, 0};
    char* name = OidIsValid(object) ? getObjectIdentity(&address, true) : nullptr;
    return name == nullptr ? object : KeyOfBytes({name, std::remove(name, name + strlen(name), '"')});
}

uint64_t KeyOfArray(Datum value) {
    ArrayType* array = DatumGetArrayTypeP(value);
    uint64_t key = 0;
    for (int i = 0; i < ARR_NDIM(array); ++i) {
        key = MixKey(MixKey(key, ARR_DIMS(array)[i]), ARR_LBOUND(array)[i]);
    }
    ArrayIterator elements = array_create_iterator(array, 0, nullptr);
    Datum element = 0;
    for (bool is_null = false; array_iterate(elements, &element, &is_null);) {
        CHECK_FOR_INTERRUPTS();
        key = MixKey(key, is_null ? 0 : KeyOfValue(element, ARR_ELEMTYPE(array)));
    }
    array_free_iterator(elements);
    return key;
}

uint64_t KeyOfRecord(Datum value) {
    HeapTupleHeader header = DatumGetHeapTupleHeader(value);
    const Oid type = HeapTupleHeaderGetTypeId(header);
    const TupleDesc shape = lookup_rowtype_tupdesc_copy(type, HeapTupleHeaderGetTypMod(header));
    HeapTupleData tuple{HeapTupleHeaderGetDatumLength(header), {}, InvalidOid, header};
    Datum* values = palloc_array(Datum, shape->natts);
    bool* nulls = palloc_array(bool, shape->natts);
    heap_deform_tuple(&tuple, shape, values, nulls);
    const Oid relation = get_typ_typrelid(type);
    const bool is_table = OidIsValid(relation) && get_rel_relkind(relation) != RELKIND_COMPOSITE_TYPE;
    return KeyOfRow(shape, values, nulls, shape->natts,
                    is_table ? RestoredOrder(shape, shape->natts, relation) : NIL);
}

uint64_t KeyOfRange(const RangeType* range) {
    TypeCacheEntry* type = lookup_type_cache(RangeTypeGetOid(range), TYPECACHE_RANGE_INFO);
    RangeBound lower;
    RangeBound upper;
    bool empty = false;
    range_deserialize(type, range, &lower, &upper, &empty);
    uint64_t key = static_cast<uint8_t>(range_get_flags(range));
    for (const RangeBound& bound : {lower, upper}) {
        key = MixKey(key, empty || bound.infinite ? 0 : KeyOfValue(bound.val, type->rngelemtype->type_id));
    }
    return key;
}

uint64_t KeyOfMultirange(Datum value) {
    const MultirangeType* all = DatumGetMultirangeTypeP(value);
    TypeCacheEntry* type = lookup_type_cache(MultirangeTypeGetOid(all), TYPECACHE_MULTIRANGE_INFO);
    uint64_t key = 0;
    for (uint32 i = 0; i < all->rangeCount; ++i) {
        key = MixKey(key, KeyOfRange(multirange_get_range(type->rngtype, all, static_cast<int>(i))));
    }
    return key;
}

List* ParentsOf(Oid table) {
    List* parents = NIL;
    CatalogScan scan(InheritsRelationId, InheritsRelidSeqnoIndexId, nullptr,
                     {Anum_pg_inherits_inhrelid, table});
    while (HeapTuple tuple = scan.Next()) {
        parents = lappend_oid(parents, reinterpret_cast<Form_pg_inherits>(GETSTRUCT(tuple))->inhparent);
    }
    return parents;
}

// As CREATE TABLE arranges them: the columns of each parent in turn come first.
List* AppendInherited(List* order, TupleDesc shape, int columns, const List* parents) {
    check_stack_depth();
    for (int i = 0; i < list_length(parents); ++i) {
        const Oid parent = list_nth_oid(parents, i);
        order = AppendInherited(order, shape, columns, ParentsOf(parent));
        for (AttrNumber number = 1; const char* name = get_attname(parent, number, true); ++number) {
            for (int column = 0; column < columns; ++column) {
                const Form_pg_attribute own = TupleDescAttr(shape, column);
                if (!own->attisdropped && strcmp(NameStr(own->attname), name) == 0) {
                    order = list_append_unique_int(order, column);
                }
            }
        }
    }
    return order;
}

}  // namespace

Oid CatalogNamedBy(Oid type) {
    switch (type) {
        case REGCLASSOID:
            return RelationRelationId;
        case REGCOLLATIONOID:
            return CollationRelationId;
        case REGCONFIGOID:
            return TSConfigRelationId;
        case REGDICTIONARYOID:
            return TSDictionaryRelationId;
        case REGNAMESPACEOID:
            return NamespaceRelationId;
        case REGOPEROID:
        case REGOPERATOROID:
            return OperatorRelationId;
        case REGPROCOID:
        case REGPROCEDUREOID:
            return ProcedureRelationId;
        case REGROLEOID:
            return AuthIdRelationId;
        case REGTYPEOID:
            return TypeRelationId;
        default:
            return InvalidOid;
    }
}

std::string_view BytesOf(const Datum& value, const FormData_pg_attribute& column) {
    return PlainBytes(value, column.attlen, column.attbyval);
}

uint64_t KeyOfBytes(std::string_view bytes) {
    return hash_bytes_extended(reinterpret_cast<const unsigned char*>(bytes.data()),
                               static_cast<int>(bytes.size()), 0);
}

uint64_t KeyOfValue(Datum value, Oid type) {
    switch (type) {
        case INT4OID:
        case DATEOID:
            return KeyOfPlain(value, sizeof(int32), true);
        case INT8OID:
        case TIMESTAMPOID:
        case TIMESTAMPTZOID:
            return KeyOfPlain(value, sizeof(int64), FLOAT8PASSBYVAL);
        case TEXTOID:
        case NUMERICOID:
            return KeyOfPlain(value, -1, false);
        // There are many NaNs, and they all print alike.
        case FLOAT4OID:
            return KeyOfPlain(std::isnan(DatumGetFloat4(value)) ? Float4GetDatum(get_float4_nan()) : value,
                              sizeof(float4), true);
        case FLOAT8OID:
            return KeyOfPlain(std::isnan(DatumGetFloat8(value)) ? Float8GetDatum(get_float8_nan()) : value,
                              sizeof(float8), FLOAT8PASSBYVAL);
        case ACLITEMOID:
            return KeyOfBytes(DatumGetCString(DirectFunctionCall1(aclitemout, value)));
        default:
            break;
    }
    check_stack_depth();
    if (const Oid catalog = CatalogNamedBy(type); OidIsValid(catalog)) {
        return KeyOfObject(catalog, DatumGetObjectId(value));
    }
    const TypeCacheEntry* entry = lookup_type_cache(type, 0);
    if (entry->typtype == TYPTYPE_DOMAIN) {
        return KeyOfValue(value, lookup_type_cache(type, TYPECACHE_DOMAIN_BASE_INFO)->domainBaseType);
    }
    if (entry->typtype == TYPTYPE_ENUM) {
        return KeyOfBytes(DatumGetCString(DirectFunctionCall1(enum_out, value)));
    }
    if (entry->typtype == TYPTYPE_COMPOSITE || type == RECORDOID) {
        return KeyOfRecord(value);
    }
    if (entry->typtype == TYPTYPE_RANGE || entry->typtype == TYPTYPE_MULTIRANGE) {
        return entry->typtype == TYPTYPE_RANGE ? KeyOfRange(DatumGetRangeTypeP(value))
                                               : KeyOfMultirange(value);
    }
    if (IsTrueArrayType(entry)) {
        return KeyOfArray(value);
    }
    return HasOneStoredForm(type) ? KeyOfPlain(value, entry->typlen, entry->typbyval)
                                  : KeyOfText(value, type);
}

List* RestoredOrder(TupleDesc shape, int columns, Oid table) {
    List* order = OidIsValid(table) ? AppendInherited(NIL, shape, columns, ParentsOf(table)) : NIL;
    for (int column = 0; order != NIL && column < columns; ++column) {
        order = list_append_unique_int(order, column);
    }
    return order;
}

uint64_t KeyOfRow(TupleDesc shape, const Datum* values, const bool* nulls, int columns, const List* order) {
    ACER_ASSERT(columns <= shape->natts && (order == NIL || list_length(order) >= columns));
    uint64_t key = 0;
    uint64_t place = 0;
    for (int next = 0; next < columns; ++next) {
        const int i = order != NIL ? list_nth_int(order, next) : next;
        const Form_pg_attribute column = TupleDescAttr(shape, i);
        place += column->attisdropped ? 0 : 1;
        if (!column->attisdropped && !nulls[i]) {
            key = MixKey(key, place + KeyOfValue(values[i], column->atttypid));
        }
    }
    return key;
}

}  // namespace acer
