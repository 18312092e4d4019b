// RowStore holds the column values of the rows that a matcher may still reach, packed into 64-bit words. They
// spill to disk past the pager's budget.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/pager.h"
#include "pattern/match/match.h"
#include "pg/runtime/server.h"

extern "C" {
#include "executor/tuptable.h"
}

namespace acer {

class RowStore {
public:
    // Keeps these attributes, numbered from 0, of rows of this shape.
    RowStore(Pager& pager, TupleDesc shape, const std::vector<int>& attributes);

    // May raise a server error.
    void Append(TupleTableSlot* slot);

    // A value that is passed by reference is copied to CurrentMemoryContext, which may raise an error.
    NullableDatum Get(Row row, int number) const {
        const Column& column = columns_[number];
        if (Read(row, column.is_null) != 0) {
            return {0, true};
        }
        const Datum value = Read(row, column.value);
        return {column.length == 0 ? value : CopyOut(value), false};
    }

    // For a type that is passed by value, or a numeric, which comes packed as a FixedPoint.
    NullableDatum GetPacked(Row row, int number) const {
        const Column& column = columns_[number];
        return {Read(row, column.packed), Read(row, column.is_null) != 0};
    }

    void DiscardBefore(Row row);

private:
    // Some bits of one of a row's words.
    struct Field {
        int word = 0;
        int above = 0;   // the bits of the word above the field
        int unused = 0;  // 64 less its width
    };
    struct Column {
        int attribute;
        Field value;  // or the offset of its bytes
        Field is_null;
        int length;  // 0 for a type that is passed by value
        bool is_numeric;
        Field packed;
    };

    // Extends the sign, as the server does when it makes a Datum of a narrow value.
    Datum Read(Row row, Field field) const {
        return static_cast<int64_t>(words_[row * std::ssize(row_) + field.word] << field.above) >>
               field.unused;
    }
    void Write(Field field, uint64_t bits) { row_[field.word] |= bits << field.unused >> field.above; }
    Field AddField(int width);
    Datum CopyIn(Datum value, int length);
    Datum CopyOut(uint64_t offset) const;

    std::vector<Column> columns_;
    std::optional<Field> first_byte_;  // where the row's bytes begin, if any column has some
    std::vector<int> bits_used_;       // by word
    std::vector<uint64_t> row_;        // the one being appended
    PagedVector<uint64_t> words_;
    PagedBytes bytes_;
};

}  // namespace acer
