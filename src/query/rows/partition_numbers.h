// Gives each of some rows a number that sorts as its partition does, and is the same for the rows of one
// partition.
#pragma once

#include <span>

#include "query/rows/row_layout.h"

namespace acer {

// A row's values, followed by their null flags.
using PackedRow = Datum*;

inline bool* NullsOf(PackedRow row, const RowLayout& layout) {
    return reinterpret_cast<bool*>(row + layout.shape()->natts);
}

struct NumberedRow {
    uint64_t key;
    PackedRow row;
};

struct NumberRange {
    uint64_t least;
    uint64_t greatest;
};

// Sets each row's `key`. It allocates in CurrentMemoryContext, and may raise a server error.
NumberRange NumberPartitions(std::span<NumberedRow> rows, const RowLayout& layout);

}  // namespace acer
