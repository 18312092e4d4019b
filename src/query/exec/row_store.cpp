#include "query/exec/row_store.h"

#include "expr/fixed_point.h"

extern "C" {
#include "access/detoast.h"
#include "utils/datum.h"
}

namespace acer {

using Form = PackedColumn::Form;

RowStore::RowStore(Pager& pager, TupleDesc shape, const std::vector<int>& attributes)
    : words_(pager), bytes_(pager) {
    FieldPlacer placer;
    for (const int number : attributes) {
        const Form_pg_attribute attribute = TupleDescAttr(shape, number);
        const bool is_numeric = attribute->atttypid == NUMERICOID;
        const int width = attribute->attbyval ? 8 * attribute->attlen : 64;
        // The base extends the sign, as the server does when it makes a Datum of a narrow value.
        const PackedField value = placer.Insert(width, ~uint64_t{0} << (width - 1));
        columns_.push_back({attribute->attbyval ? Form::kValue : Form::kBytes, value, placer.Insert(1),
                            is_numeric ? placer.Insert(64) : value});
        attributes_.push_back({number, attribute->attlen, is_numeric});
        if (!attribute->attbyval && !first_byte_) {
            first_byte_ = placer.Insert(64);
        }
    }
    row_words_ = attributes.empty() ? 0 : static_cast<int64_t>(placer.words());
    row_.resize(row_words_);
}

void RowStore::Adopt(const PackedFormat& format) {
    ACER_ASSERT(words_.empty() && format.columns.size() == columns_.size());
    columns_ = format.columns;
    row_words_ = columns_.empty() ? 0 : static_cast<int64_t>(format.words);
    first_byte_.reset();
}

void RowStore::Append(TupleTableSlot* slot) {
    uint64_t* row = row_.data();
    if (first_byte_) {
        first_byte_->Write(row, bytes_.size());
    }
    for (const Attribute* attribute = attributes_.data(); const PackedColumn& column : columns_) {
        ACER_ASSERT(attribute->number < slot->tts_nvalid);
        const Datum value = slot->tts_values[attribute->number];
        if (slot->tts_isnull[attribute->number]) {
            column.is_null.Write(row, 1);
        } else {
            column.value.Write(row, column.form == Form::kValue ? value : CopyIn(value, attribute->length));
            if (attribute->is_numeric) {
                column.packed.Write(row, FixedPoint::PackNumeric(value));
            }
        }
        ++attribute;
    }
    for (uint64_t& word : row_) {
        words_.Append(std::exchange(word, 0));
    }
}

Datum RowStore::CopyIn(Datum value, int length) {
    // An indirect or expanded datum points to memory that will be freed, so flatten it. A pointer into a
    // TOAST table stays valid for the snapshot.
    auto* pointer = reinterpret_cast<varlena*>(DatumGetPointer(value));
    const bool in_memory = length == -1 && VARATT_IS_EXTERNAL(pointer) && !VARATT_IS_EXTERNAL_ONDISK(pointer);
    pointer = in_memory ? detoast_external_attr(pointer) : pointer;
    const uint64_t offset = bytes_.size();
    const auto size = static_cast<uint32_t>(datumGetSize(PointerGetDatum(pointer), false, length));
    bytes_.Append(&size, sizeof(size));
    bytes_.Append(pointer, size);
    if (in_memory) {
        pfree(pointer);
    }
    return offset;
}

Datum RowStore::CopyOut(uint64_t stored) const {
    uint32_t size = 0;
    bytes_.Read(stored, &size, sizeof(size));
    void* copy = palloc(size);
    bytes_.Read(stored + sizeof(size), copy, size);
    return PointerGetDatum(copy);
}

bool RowStore::Describe(Row row, int number, Vector<uint64_t>& words) const {
    constexpr size_t kMostBytes = 128;
    const PackedColumn& column = columns_[number];
    const NullableDatum stored = Read(row, column.value, column.is_null);
    if (stored.isnull || column.form != PackedColumn::Form::kBytes) {
        words.insert(words.end(), {stored.isnull ? 0U : 1U, stored.isnull ? 0 : stored.value});
        return true;
    }
    uint32_t size = 0;
    bytes_.Read(stored.value, &size, sizeof(size));
    if (size > kMostBytes) {
        return false;
    }
    words.push_back(1 + size);
    const size_t first = words.size();
    words.resize(first + (size + sizeof(uint64_t) - 1) / sizeof(uint64_t));
    bytes_.Read(stored.value + sizeof(size), words.data() + first, size);
    return true;
}

void RowStore::DiscardBefore(Row row) {
    const int64_t first_word = row * row_words_;
    if (first_byte_) {
        bytes_.DiscardBefore(first_word < words_.size() ? Read(row, *first_byte_) : bytes_.size());
    }
    words_.DiscardBefore(first_word);
}

}  // namespace acer
