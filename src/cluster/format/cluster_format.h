// The stored form of a cluster: up to 65,536 events in order of time, then TID.
//
// A ClusterHeader and a ColumnHeader for each column come first. They give the offset of every other
// part, so that each is read only when it is needed. Either all times of a cluster are null or none is.
#pragma once

#include "cluster/encoding/code_map.h"
#include "cluster/encoding/dictionary.h"
#include "cluster/encoding/sequence.h"
#include "cluster/format/summary.h"

namespace acer {

inline constexpr uint32_t kMaxClusterRows = 65536;

struct ClusterHeader {
    uint32_t checksum = 0;  // of the rest of the headers
    uint32_t rows = 0;
    SequenceHeader times;  // the time column's codes
    SequenceHeader tids;   // (block - first_block) * offsets_per_block + offset
    uint32_t first_block = 0;
    uint32_t offsets_per_block = 0;
};

struct ColumnHeader {
    static constexpr uint16_t kHasKeyList = 0x8000;  // right after the range bitmap of codes

    int tag_width() const { return tag_width_and_flags & ~kHasKeyList; }
    bool has_key_list() const { return (tag_width_and_flags & kHasKeyList) != 0; }

    CodeMap map;                  // for strings, only max_code is set
    DictionaryHeader dictionary;  // for strings
    uint32_t codes_offset = 0;    // a range bitmap, for all columns but the time
    Part nulls;                   // a row set
    Part inexact;                 // a row set
    uint32_t tags_offset = 0;     // a range bitmap of the other rows' tags, less least_tag
    uint16_t least_tag = 0;
    uint16_t tag_width_and_flags = 0;
};

static_assert(sizeof(ClusterHeader) == 32 && sizeof(ColumnHeader) == 72);

// Replaces `out` by the cluster of these rows, which are in the cluster's order.
Summary WriteCluster(const EventBatch& batch, std::span<const uint32_t> rows, Bytes& out,
                     Codec codec = Codec::kFixedWidth);

}  // namespace acer
