// TieOrder takes a sorter's packed rows, and orders those that tie in all that was packed by what only the
// table has: the remaining keys of ORDER BY, and the rows' true positions.
#pragma once

#include "query/source/row_packer.h"

namespace acer {

class TieOrder {
public:
    // The sorter must keep the packer's tied rows together.
    TieOrder(RowPacker& packer, PackedSorter& sorter);
    void Close();

    // As PackedSorter::Next().
    std::span<uint64_t> Next();
    int64_t spilled_bytes() const { return spilled_bytes_; }

private:
    void ReadKeys(std::span<const uint64_t> rows);
    void OrderInPlace(std::span<uint64_t> rows);
    void SortLongGroup(std::span<const uint64_t> rows);
    std::span<uint64_t> NextOfLongGroup();

    RowPacker& packer_;
    PackedSorter& sorter_;
    const size_t words_;
    const size_t key_words_;

    RawVector<uint64_t> keyed_;  // rows, each after its keys
    RawVector<size_t> order_;
    std::optional<PackedSorter> long_group_;  // of such rows, for a group that came in several spans
    int64_t spilled_bytes_ = 0;
};

}  // namespace acer
