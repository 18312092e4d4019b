// Describes rows whose values are bit fields of a few 64-bit words, as the matcher's row store holds them.
#pragma once

#include <cstdint>
#include <vector>

#include "query/rows/heap_values.h"
#include "query/rows/value_pool.h"

namespace acer {

// Some bits of one word. They hold the value less `base`. A field of no bits always gives `base`.
struct PackedField {
    uint64_t Extract(uint64_t own_word) const { return (own_word >> shift & mask) + base; }
    uint64_t Read(const uint64_t* row) const { return Extract(row[word]); }
    // Into a row in which the field is zero.
    void Write(uint64_t* row, uint64_t value) const { row[word] |= ((value - base) & mask) << shift; }
    void Clear(uint64_t* row) const { row[word] &= ~(mask << shift); }

    int word = 0;
    int shift = 0;
    uint64_t mask = 0;
    uint64_t base = 0;
};

// Places fields in a row, each from the most significant free bit down, and none across two words.
class FieldPlacer {
public:
    size_t words() const { return bits_used_.size(); }
    // Up to the end of the last field that Append() has placed.
    size_t bits_in_order() const { return 64 * (words() - 1) + bits_used_.back(); }

    // After all earlier fields, so that rows compare as their fields do.
    PackedField Append(int width, uint64_t base = 0) { return Place(words() - 1, width, base); }
    // Wherever there is room.
    PackedField Insert(int width, uint64_t base = 0) { return Place(0, width, base); }

private:
    PackedField Place(size_t word, int width, uint64_t base) {
        ACER_ASSERT(width >= 0 && width <= 64);
        if (width == 0) {
            return {.base = base};
        }
        while (word < words() && bits_used_[word] + width > 64) {
            ++word;
        }
        bits_used_.resize(std::max(words(), word + 1));
        bits_used_[word] += width;
        return {static_cast<int>(word), 64 - bits_used_[word], ~uint64_t{0} >> (64 - width), base};
    }

    std::vector<int> bits_used_{0};  // by word
};

struct PackedColumn {
    enum class Form : uint8_t {
        kValue,    // the Datum itself
        kBytes,    // where the row store has its bytes
        kPooled,   // its number in `pool`
        kNumeric,  // a FixedPoint; or for one that is unfit, its number in `pool` in place of the digits
        kInHeap,   // the row's position, for `heap`
    };

    // For any form but kBytes, unless `is_null` is set. A value that is passed by reference is copied to
    // CurrentMemoryContext. May raise a server error.
    NullableDatum Unpack(uint64_t stored) const;

    Form form = Form::kValue;
    PackedField value;
    PackedField is_null;
    PackedField packed;  // what FastQual takes: the Datum, or a FixedPoint
    const ValuePool* pool = nullptr;
    HeapValues* heap = nullptr;
    int heap_column = 0;
};

struct PackedFormat {
    size_t words = 1;
    std::vector<PackedColumn> columns;  // the row store's
};

}  // namespace acer
