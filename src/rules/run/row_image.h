// RowImage turns a row's values into a key for random draws, or into text for messages. Its methods may raise
// a server error, and allocate in CurrentMemoryContext.
#pragma once

#include <cstdint>
#include <span>

#include "base/error.h"
#include "rules/run/value_key.h"

namespace acer {

struct RowImage {
    TupleDesc shape;
    const Datum* values;
    const bool* nulls;
    int columns;  // how many of the shape's leading columns count

    // `order` is a RestoredOrder().
    uint64_t Key(const List* order = NIL) const { return KeyOfRow(shape, values, nulls, columns, order); }
    // As in (1999-12-04,120), without the column `skipped`, counted from 0.
    char* Text(int skipped = -1) const;
};

// Deforms an array of records, and sets `shape` to their descriptor. A null array gives no records.
std::span<NullableDatum*> ReadRecords(NullableDatum array, TupleDesc* shape);

// False for NaN.
inline bool IsProbability(double number) {
    return number >= 0 && number <= 1;
}
// `owner` is as in: an event in "sales". These two throw server errors.
Error BadProbability(const std::string& owner, NullableDatum probability);
std::string NumberText(double number);

}  // namespace acer
