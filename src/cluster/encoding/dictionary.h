// The distinct strings of one column of one cluster, in bytewise order. A row's code is its string's rank.
//
// Stored as the offset of each string and of the end, then the strings.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "cluster/encoding/bytes.h"
#include "cluster/encoding/event_batch.h"

namespace acer {

struct DictionaryHeader {
    Part part;
    uint32_t count = 0;
};

// Replaces `numbers`, which refer to `pool`, by their codes.
DictionaryHeader WriteDictionary(const StringPool& pool, std::span<uint64_t> numbers, Bytes& out);

class Dictionary {
public:
    Dictionary(ByteSource& source, const DictionaryHeader& header) : source_(source), header_(header) {}

    // Copies the whole dictionary to memory, if that is cheaper than visiting pages for `count` Get() calls.
    void ExpectReads(size_t count);
    // The string is valid until the source is read again.
    std::string_view Get(uint64_t code) const;
    std::optional<uint64_t> Find(std::string_view string) const;

private:
    const uint8_t* Read(size_t offset, size_t size) const;

    ByteSource& source_;
    DictionaryHeader header_;
    Bytes copy_;
};

}  // namespace acer
