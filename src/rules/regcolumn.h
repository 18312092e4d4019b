// The type acer.regcolumn. It is stored as a relation and an attribute number, and so follows renames; it is
// written as schema.relation.column, and so survives a restore that numbers the columns anew.
#pragma once

#include "pg/server.h"

namespace acer {

// A column that had been dropped when it was dumped. No relation has one of this number.
inline constexpr AttrNumber kLostColumn = MaxAttrNumber;

inline Datum RegcolumnDatum(Oid relation, AttrNumber column) {
    return UInt64GetDatum(uint64{relation} << 32 | static_cast<uint16>(column));
}

inline Oid RegcolumnRelation(Datum value) {
    return static_cast<Oid>(DatumGetUInt64(value) >> 32);
}

inline AttrNumber RegcolumnNumber(Datum value) {
    return static_cast<AttrNumber>(DatumGetUInt64(value));
}

}  // namespace acer
