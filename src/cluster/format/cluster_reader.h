// ClusterReader filters and decodes one cluster, reading only the chunks and frames that each call needs.
#pragma once

#include <functional>
#include <optional>

#include "cluster/encoding/range_bitmap.h"
#include "cluster/encoding/row_set.h"
#include "cluster/format/cluster_format.h"
#include "cluster/format/key_predicate.h"

namespace acer {

class ClusterReader {
public:
    // Reads the headers. The schema and the source must outlive the reader.
    ClusterReader(const Schema& schema, ByteSource& source);

    uint32_t rows() const { return header_.rows; }
    size_t TimeBytes() { return times().StoredSize(); }
    size_t TidBytes() { return tids().StoredSize(); }

    // Adds whole frames: every row with a time in `times`, and some of their neighbours.
    void SelectFrames(IntervalSpan times, Selection& selection);
    // Keeps exactly the rows that pass.
    void Filter(const KeyPredicate& test, Kernel kernel, Selection& selection);

    // A null time has key zero.
    Key TimeAt(uint32_t row) { return time_map().KeyOf(times().Get(row)); }
    Tid TidAt(uint32_t row) {
        const uint64_t number = tids().Get(row);
        return TidOf(number, number / header_.offsets_per_block);
    }
    Vector<Key> TimesAt(std::span<const uint32_t> rows);
    Vector<Tid> TidsAt(std::span<const uint32_t> rows);
    // How many rows come before an event with this time and TID.
    uint32_t RowsBefore(Key time, Tid tid = 0);
    uint32_t RowsUpTo(Key time) { return time == kMaxKey ? rows() : RowsBefore(time + 1); }
    // The time of the first row of a frame, which costs no read.
    Key FrameTime(uint32_t frame) { return time_map().KeyOf(times().Base(frame)); }

    // Adds the cells of `rows` to that column of `out`.
    void ReadColumn(int column, std::span<const uint32_t> rows, EventBatch& out);
    // Calls visit(tid, cells) for each of `rows`, which are ascending.
    void ForEachEvent(std::span<const uint32_t> rows, const std::function<void(Tid, const Cells&)>& visit);
    // Reads them whole, and throws Damage if one would hide an event.
    void CheckKeyLists();

private:
    struct Column {
        ColumnHeader header;
        std::optional<RowSet> nulls;
        std::optional<RowSet> inexact;
    };

    const CodeMap& time_map() const { return columns_[schema_.time_column()].header.map; }
    const Sequence& times() { return times_ ? *times_ : times_.emplace(source_, header_.times, rows()); }
    const Sequence& tids() { return tids_ ? *tids_ : tids_.emplace(source_, header_.tids, rows()); }
    // `blocks` is the stored number divided by offsets_per_block.
    Tid TidOf(uint64_t number, uint64_t blocks) const {
        const uint64_t block = header_.first_block + blocks;
        const uint64_t offset = number - blocks * header_.offsets_per_block;
        CheckStored(block < UINT32_MAX && offset != 0, "An event has an impossible TID.");
        return block << kTidOffsetBits | offset;
    }
    Vector<uint64_t> CodesAt(int column, std::span<const uint32_t> rows);
    // Returns whether any is not zero.
    bool ReadTags(int column, std::span<const uint32_t> rows, std::span<uint8_t> tags);
    const RowSet& Nulls(int column);
    const RowSet& Inexact(int column);
    Intervals CodesOf(const KeyPredicate& test);
    void FilterColumn(const KeyPredicate& test, Kernel kernel, Selection& selection);
    void FilterAny(const KeyPredicate& test, Kernel kernel, Selection& selection);

    const Schema& schema_;
    ByteSource& source_;
    ClusterHeader header_;
    Vector<Column> columns_;
    std::optional<Sequence> times_;
    std::optional<Sequence> tids_;
};

}  // namespace acer
