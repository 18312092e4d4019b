// PackedRows supplies a clause's rows from its ColumnScans, in partition and match order, with no slot or
// Datum for any of them. It reads and deals them all at the start, and sorts a few thousand at a time as they
// are wanted.
#pragma once

#include "base/pager.h"
#include "query/source/tie_order.h"

namespace acer {

class PackedRows {
public:
    // RowPacker::CanPack() must hold, and the scans must keep to the slice, if there is one.
    PackedRows(const Analysis& analysis, const RowLayout& layout, ColumnScans& scans);
    void Close();

    // Reads the scans. False if their values are too many to pack, and the rows must come some other way.
    bool Fill();

    const PackedFormat& format() const { return packer_.format(); }
    const PackedField& variables() const { return packer_.header().variables; }
    const RowPrefix& partition() const { return packer_.header().partition; }
    int64_t rows_read() const { return rows_read_; }
    int64_t spilled_bytes() const {
        return sorter_.spilled_bytes() + ties_.spilled_bytes() + unranked_pager_.spilled_bytes();
    }

    // Moves to the next partition that may have a match, once the last is read whole. False if there is none.
    bool NextPartition();
    // Its next rows, at most so many; or none at its end. They are valid until the next call.
    std::span<const uint64_t> Read(size_t most);
    // Whether it is known to have no more.
    bool is_at_partition_end() const { return run_.empty() && !rest_.empty(); }

    // Between partitions, rows may be taken in any numbers instead. Peek() gives at least so many of the
    // next, or all that are left. They stay valid until any method but Skip() is called.
    std::span<const uint64_t> Peek(size_t fewest);
    void Skip(size_t rows) { rest_ = rest_.subspan(rows * words_); }
    // How many have been read or skipped.
    int64_t rows_passed() const { return static_cast<int64_t>((words_sorted_ - rest_.size()) / words_); }

private:
    void SortRanked();
    bool SortMore();
    uint64_t TakeRun();

    ColumnScans& scans_;
    RowPacker packer_;
    const size_t words_;
    uint64_t required_variables_ = 0;
    Pager unranked_pager_;
    PagedBytes unranked_;  // the rows, while their keys have no ranks
    PackedSorter sorter_;
    TieOrder ties_;
    int64_t rows_read_ = 0;

    // Of the sorter's latest rows: those of this partition that are yet to be read, and those after them.
    std::span<const uint64_t> run_;
    std::span<const uint64_t> rest_;
    Vector<uint64_t> last_row_;   // of the sorter's rows before those
    RawVector<uint64_t> joined_;  // holds `rest_`, if that has rows of several of the sorter's spans
    size_t words_sorted_ = 0;
};

}  // namespace acer
