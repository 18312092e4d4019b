// A key list says which chunks of a range bitmap have each code. With it a search for one user's events
// compares a chunk or two of a cluster, and not all 256.
//
// It is stored as a header and an ascending Sequence, of each code and chunk that occur together. A Roaring
// bitmap would be as small, but must be read whole before it can be asked. Tested in range_bitmap_test.cpp.
#pragma once

#include "cluster/encoding/intervals.h"
#include "cluster/encoding/sequence.h"

namespace acer {

// For the codes of a range bitmap of that width. Appends nothing, and returns false, unless the codes are
// many and each is in few chunks.
bool WriteKeyList(std::span<const uint64_t> codes, int width, Bytes& out);

class KeyList {
public:
    // Whether a list can be expected to save more than it costs.
    static bool Pays(IntervalSpan codes, const Selection& selection);

    KeyList(ByteSource& source, size_t offset);

    // Empties the chunks that have none of the codes.
    void Narrow(IntervalSpan codes, Selection& selection) const;
    // Whether it is the list of these codes.
    bool Lists(std::span<const uint64_t> codes, int width) const;

private:
    struct Header {
        uint32_t count = 0;
        SequenceHeader entries;
    };
    friend bool WriteKeyList(std::span<const uint64_t> codes, int width, Bytes& out);

    static Header ReadHeader(ByteSource& source, size_t offset);

    Header header_;
    Sequence entries_;
};

}  // namespace acer
