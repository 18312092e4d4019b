// An event as the index sees it: a TID and a Cell for each column. Also the encoding of an event as an entry
// of the index's buffer, where it waits until it is sealed into a cluster.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "cluster/encoding/key.h"

namespace acer {

inline constexpr int kMaxColumns = 32;

// The columns are the event type, if there is one, then the time, then the attributes.
struct Schema {
    int columns = 0;
    bool has_type = true;
    std::array<KeyKind, kMaxColumns> kinds{};
    bool has_key_lists = true;  // whether new clusters may

    int time_column() const { return has_type ? 1 : 0; }
    bool IsString(int column) const { return kinds[column] == KeyKind::kString; }
};

// A heap block number above a 16-bit offset, so that TIDs compare as numbers.
using Tid = uint64_t;
inline constexpr int kTidOffsetBits = 16;

constexpr uint64_t BlockOf(Tid tid) {
    return tid >> kTidOffsetBits;
}

constexpr uint16_t OffsetOf(Tid tid) {
    return static_cast<uint16_t>(tid);
}

// A cell's tag holds the part of a value that comparisons ignore and the key leaves out: the display scale of
// a numeric, or the trailing blanks of a char(n). Two tags are special.
inline constexpr uint8_t kInexactTag = 254;  // only the heap has the whole value
inline constexpr uint8_t kNullTag = 255;

struct Cell {
    Key key = 0;
    uint8_t tag = kNullTag;
    std::string_view string;  // in string columns

    bool is_null() const { return tag == kNullTag; }
};

using Cells = std::array<Cell, kMaxColumns>;

// A longer string is stored as this many bytes and a hash of the whole, so it equals no shorter one.
inline constexpr size_t kMaxExactString = 200;
using StringSpace = std::array<char, kMaxExactString + sizeof(Key)>;

// The cell's string lies in `space`.
Cell MakeStringCell(std::string_view value, StringSpace& space);

// An entry of the buffer: the TID's offset and block, then each column's tag and, unless it is null,
// its key or its counted string.
inline constexpr size_t kMaxEntrySize = 6 + kMaxColumns * (2 + sizeof(StringSpace));

// Returns the entry's size.
size_t EncodeEntry(const Schema& schema, Tid tid, const Cells& cells, std::span<uint8_t, kMaxEntrySize> out);
// Reads the first of `entries`, and returns its size. The cells' strings lie in `entries`.
size_t DecodeEntry(const Schema& schema, std::span<const uint8_t> entries, Tid* tid, Cells* cells);

// No heap tuple has offset zero, so that marks a dead entry.
void MarkEntryDead(uint8_t* entry);
constexpr bool IsDeadEntry(Tid tid) {
    return OffsetOf(tid) == 0;
}

}  // namespace acer
