#include "query/exec/row_store.h"

#include "expr/fixed_point.h"

extern "C" {
#include "access/detoast.h"
#include "utils/datum.h"
}

namespace acer {

RowStore::RowStore(Pager& pager, TupleDesc shape, const std::vector<int>& attributes)
    : words_(pager), bytes_(pager) {
    for (const int number : attributes) {
        const Form_pg_attribute attribute = TupleDescAttr(shape, number);
        const Field value = AddField(attribute->attbyval ? 8 * attribute->attlen : 64);
        const bool is_numeric = attribute->atttypid == NUMERICOID;
        columns_.push_back({number, value, AddField(1), attribute->attbyval ? 0 : attribute->attlen,
                            is_numeric, is_numeric ? AddField(64) : value});
        if (!attribute->attbyval && !first_byte_) {
            first_byte_ = AddField(64);
        }
    }
    row_.resize(bits_used_.size());
}

RowStore::Field RowStore::AddField(int width) {
    ACER_ASSERT(width > 0 && width <= 64);
    const auto room = std::ranges::find_if(bits_used_, [&](int used) { return used + width <= 64; });
    const auto word = static_cast<int>(room - bits_used_.begin());
    bits_used_.resize(std::max<size_t>(bits_used_.size(), word + 1));
    const Field field{word, bits_used_[word], 64 - width};
    bits_used_[word] += width;
    return field;
}

void RowStore::Append(TupleTableSlot* slot) {
    if (first_byte_) {
        Write(*first_byte_, bytes_.size());
    }
    for (const Column& column : columns_) {
        ACER_ASSERT(column.attribute < slot->tts_nvalid);
        const Datum value = slot->tts_values[column.attribute];
        if (slot->tts_isnull[column.attribute]) {
            Write(column.is_null, 1);
        } else {
            Write(column.value, column.length == 0 ? value : CopyIn(value, column.length));
            if (column.is_numeric) {
                Write(column.packed, FixedPoint::PackNumeric(value));
            }
        }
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

Datum RowStore::CopyOut(uint64_t offset) const {
    uint32_t size = 0;
    bytes_.Read(offset, &size, sizeof(size));
    void* copy = palloc(size);
    bytes_.Read(offset + sizeof(size), copy, size);
    return PointerGetDatum(copy);
}

void RowStore::DiscardBefore(Row row) {
    const int64_t first_word = row * std::ssize(row_);
    if (first_byte_) {
        bytes_.DiscardBefore(first_word < words_.size() ? Read(row, *first_byte_) : bytes_.size());
    }
    words_.DiscardBefore(first_word);
}

}  // namespace acer
