// A set of a cluster's rows that is usually sparse: its nulls, its inexact values or its dead rows.
//
// Stored as a checksum and a Roaring bitmap in the portable format. CRoaring allocates with malloc, which
// the server cannot see, so its bitmaps never outlive a call, and in memory the set is plain words.
#pragma once

#include <span>

#include "cluster/encoding/bytes.h"
#include "cluster/encoding/selection.h"

namespace acer {

// Appends nothing if there are no rows.
Part WriteRowSet(std::span<const uint32_t> rows, Bytes& out);

class RowSet {
public:
    RowSet() = default;
    RowSet(ByteSource& source, Part part, uint32_t cluster_rows);

    bool empty() const { return words_.empty(); }
    bool Contains(uint32_t row) const {
        return !words_.empty() && (words_[row / kWordRows] >> row % kWordRows & 1) != 0;
    }
    void KeepIn(Selection& selection) const;
    void RemoveFrom(Selection& selection) const;

private:
    Vector<uint64_t> words_;  // none for the empty set
};

}  // namespace acer
