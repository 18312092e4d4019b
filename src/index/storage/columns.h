// The column types that an index supports, and the conversion between their Datums and Cells.
#pragma once

#include <optional>

#include "cluster/encoding/event.h"
#include "pg/runtime/server.h"

extern "C" {
#include "storage/itemptr.h"
}

namespace acer {

struct ColumnType {
    Oid oid;  // the input type of its operator class
    KeyKind kind;
    bool can_be_event_type;
    bool can_be_time;
};

// Null if acer does not know the type.
const ColumnType* FindColumnType(Oid type);

struct IndexColumns {
    Schema schema;
    std::array<Oid, kMaxColumns> types{};  // as in ColumnType
};

// Raises an error if a column's type does not suit its role.
IndexColumns DescribeColumns(Relation index, bool has_type);
// DescribeColumns() for an index that is already built, whose metapage says whether it has a type column.
IndexColumns ReadColumns(Relation index);

// `value` is not null. A string goes to `space`.
Cell MakeCell(Oid type, Datum value, StringSpace& space);

// Turns the index's columns of a row into cells, which are valid until the next row.
class CellMaker {
public:
    explicit CellMaker(const IndexColumns& columns) : columns_(columns) {}

    const IndexColumns& columns() const { return columns_; }
    const Cells& Make(const Datum* values, const bool* is_null);

private:
    IndexColumns columns_;
    Cells cells_;
    std::array<StringSpace, kMaxColumns> strings_{};
};

// Room for a string's header, its bytes and the blanks that its tag counts.
struct alignas(8) ValueSpace {
    std::array<char, VARHDRSZ + sizeof(StringSpace) + kInexactTag> bytes;
};

// The value of a cell that is neither null nor inexact. A string goes to `space`, a numeric to `context`.
Datum MakeValue(Oid type, const Cell& cell, ValueSpace& space, MemoryContext context);
// For the types whose key holds the whole value: integers, times, booleans, enums and floats.
Datum ValueOfKey(Oid type, Key key);

inline Tid ToTid(const ItemPointerData& pointer) {
    return Tid{ItemPointerGetBlockNumberNoCheck(&pointer)} << kTidOffsetBits | pointer.ip_posid;
}

inline ItemPointerData ToItemPointer(Tid tid) {
    ItemPointerData pointer;
    ItemPointerSet(&pointer, static_cast<BlockNumber>(BlockOf(tid)), OffsetOf(tid));
    return pointer;
}

}  // namespace acer
