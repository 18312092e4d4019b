// Hashes of values, as keys for draws. A key depends on what a dump would print, and so on no OID, setting or
// way of storing the value. Everything here may raise a server error, and allocates in CurrentMemoryContext.
#pragma once

#include <cstdint>
#include <string_view>

#include "pg/runtime/server.h"

extern "C" {
#include "access/tupdesc.h"
}

namespace acer {

uint64_t KeyOfBytes(std::string_view bytes);
// Values that are equal but look different have different keys.
uint64_t KeyOfValue(Datum value, Oid type);

// Orders the first `columns` of `shape`, which are columns of `table`, as they would be after a dump and
// restore, whichever partition holds the row. Returns their numbers from 0, or NIL for their present order.
List* RestoredOrder(TupleDesc shape, int columns, Oid table);
// Hashes the first `columns`, in a RestoredOrder(). Adding a null column at the end does not change the key.
uint64_t KeyOfRow(TupleDesc shape, const Datum* values, const bool* nulls, int columns, const List* order);

// The bytes that a value is made of, however it is stored. They may lie in `value`.
std::string_view BytesOf(const Datum& value, const FormData_pg_attribute& column);

// The catalog whose objects a type such as regclass names; else InvalidOid.
Oid CatalogNamedBy(Oid type);

}  // namespace acer
