#include "cluster/encoding/event.h"

#include "cluster/encoding/bytes.h"

namespace acer {

Cell MakeStringCell(std::string_view value, StringSpace& space) {
    size_t size = value.copy(space.data(), kMaxExactString);
    uint8_t tag = 0;
    if (size < value.size()) {
        const Key whole = HashString(value);
        std::memcpy(&space[size], &whole, sizeof(whole));
        size += sizeof(whole);
        tag = kInexactTag;
    }
    const std::string_view stored(space.data(), size);
    return {HashString(stored), tag, stored};
}

size_t EncodeEntry(const Schema& schema, Tid tid, const Cells& cells, std::span<uint8_t, kMaxEntrySize> out) {
    size_t size = 0;
    const auto put = [&](auto value) {
        std::memcpy(&out[size], &value, sizeof(value));
        size += sizeof(value);
    };
    put(OffsetOf(tid));
    put(static_cast<uint32_t>(BlockOf(tid)));
    for (int column = 0; column < schema.columns; ++column) {
        const Cell& cell = cells[column];
        put(cell.tag);
        if (cell.is_null()) {
            continue;
        }
        if (schema.IsString(column)) {
            ACER_ASSERT(cell.string.size() <= sizeof(StringSpace));
            put(static_cast<uint8_t>(cell.string.size()));
            size += cell.string.copy(reinterpret_cast<char*>(out.data() + size), cell.string.size());
        } else {
            put(cell.key);
        }
    }
    return size;
}

size_t DecodeEntry(const Schema& schema, std::span<const uint8_t> entries, Tid* tid, Cells* cells) {
    size_t size = 0;
    const auto take = [&](size_t amount) {
        CheckStored(amount <= entries.size() - size, "A buffered event runs past its page.");
        return entries.data() + std::exchange(size, size + amount);
    };
    *tid = Load<uint16_t>(take(sizeof(uint16_t)));
    *tid |= Tid{Load<uint32_t>(take(sizeof(uint32_t)))} << kTidOffsetBits;
    for (int column = 0; column < schema.columns; ++column) {
        Cell& cell = (*cells)[column];
        cell.tag = *take(1);
        if (cell.is_null()) {
            cell.key = 0;
        } else if (schema.IsString(column)) {
            const size_t length = *take(1);
            cell.string = {reinterpret_cast<const char*>(take(length)), length};
            cell.key = HashString(cell.string);
        } else {
            cell.key = Load<Key>(take(sizeof(Key)));
        }
    }
    return size;
}

void MarkEntryDead(uint8_t* entry) {
    std::memset(entry, 0, sizeof(uint16_t));
}

}  // namespace acer
