// RowStore holds the column values of the rows that a matcher may still reach, packed into 64-bit words. They
// spill to disk past the pager's budget.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/pager.h"
#include "pattern/match/match.h"
#include "query/rows/packed_format.h"

namespace acer {

class RowStore {
public:
    // Keeps these attributes, numbered from 0, of rows of this shape.
    RowStore(Pager& pager, TupleDesc shape, const std::vector<int>& attributes);
    // May raise a server error.
    void Append(TupleTableSlot* slot);

    // Instead of that, for rows that come packed: adopts their format, before the first of them.
    void Adopt(const PackedFormat& format);
    void Append(std::span<const uint64_t> rows) {
        if (!columns_.empty()) {
            words_.Append(rows.size(), [&](size_t word) { return rows[word]; });
        }
    }

    // A value that is passed by reference is copied to CurrentMemoryContext, which may raise an error.
    NullableDatum Get(Row row, int number) const {
        const PackedColumn& column = columns_[number];
        const NullableDatum value = Read(row, column.value, column.is_null);
        return value.isnull                                ? NullableDatum{0, true}
               : column.form == PackedColumn::Form::kValue ? value
               : column.form == PackedColumn::Form::kBytes ? NullableDatum{CopyOut(value.value), false}
                                                           : column.Unpack(value.value);
    }

    // For a type that is passed by value, or a numeric, which comes packed as a FixedPoint. Not for a column
    // that is left in the heap.
    NullableDatum GetPacked(Row row, int number) const {
        const PackedColumn& column = columns_[number];
        return Read(row, column.packed, column.is_null);
    }

    // Appends words that differ if the values do. Returns false if the value is long.
    bool Describe(Row row, int number, Vector<uint64_t>& words) const;

    std::span<const PackedColumn> columns() const { return columns_; }

    // GetPacked() for a loop, which can keep these fields in registers.
    struct Column {
        NullableDatum operator[](Row row) const { return store.Read(row, value, is_null); }

        const RowStore& store;
        PackedField value;
        PackedField is_null;
    };
    Column PackedColumnOf(int number) const {
        return {*this, columns_[number].packed, columns_[number].is_null};
    }

    void DiscardBefore(Row row);

private:
    // Where Append() finds a column in a slot.
    struct Attribute {
        int number;
        int length;
        bool is_numeric;
    };

    [[gnu::always_inline]] uint64_t Read(Row row, const PackedField& field) const {
        return field.Extract(words_[row * row_words_ + field.word]);
    }
    [[gnu::always_inline]] NullableDatum Read(Row row, const PackedField& value,
                                              const PackedField& is_null) const {
        return {Read(row, value), is_null.mask != 0 && Read(row, is_null) != 0};
    }
    Datum CopyIn(Datum value, int length);
    Datum CopyOut(uint64_t stored) const;

    std::vector<PackedColumn> columns_;
    std::vector<Attribute> attributes_;
    std::optional<PackedField> first_byte_;  // where the row's bytes begin, if any column has some
    int64_t row_words_ = 0;
    std::vector<uint64_t> row_;  // the one being appended
    PagedVector<uint64_t> words_;
    PagedBytes bytes_;
};

}  // namespace acer
