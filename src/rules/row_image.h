// A row's values as a key for draws and as text for people. They may raise a server error, and
// allocate in CurrentMemoryContext.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/error.h"
#include "pg/server.h"

extern "C" {
#include "access/tupdesc.h"
}

namespace acer {

struct RowImage {
    TupleDesc shape;
    const Datum* values;
    const bool* nulls;
    int columns;  // the first so many of the shape's

    // A dump and restore does not change it, nor does adding a null column.
    uint64_t Key() const;
    // As in (1999-12-04,120), without the column `skipped`, counted from 0.
    char* Text(int skipped = -1) const;
};

// The bytes that a value is made of, however it is stored. They may lie in `value`.
std::string_view BytesOf(const Datum& value, const FormData_pg_attribute& column);
uint64_t KeyOfBytes(std::string_view bytes);

// False for NaN.
inline bool IsProbability(double number) {
    return number >= 0 && number <= 1;
}
// `owner` is as in: an event in "sales". These two throw server errors.
Error BadProbability(const std::string& owner, NullableDatum probability);
std::string NumberText(double number);

}  // namespace acer
