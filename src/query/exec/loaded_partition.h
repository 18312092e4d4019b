// LoadedPartition is the partition being matched. It loads rows from the source as the matcher reaches them,
// finds the edges of windows, and releases the rows that the matcher has passed.
#pragma once

#include "pattern/match/partition.h"
#include "query/exec/row_store.h"
#include "query/source/ordered_rows.h"

extern "C" {
#include "portability/instr_time.h"
}

namespace acer {

class LoadedPartition final : public Partition {
public:
    LoadedPartition(Pager& pager, const Analysis& analysis, const RowLayout& layout,
                    const std::vector<int>& time_columns, OrderedRows& source, instr_time* reading_time);

    // Call this first. Returns the source's packed rows, if it gives them so. Only the first
    // `searched_columns` of the row store need be packed.
    PackedRows* Start(int searched_columns);
    // Moves to the next partition, once the matcher has seen all of this one. False if there is none.
    bool Advance();
    const RowStore& rows() const { return rows_; }
    // For uncertain rows: a Const for each PARTITION BY key, good until the next partition. May raise a
    // server error.
    List* Keys() const;

    Row WindowEnd(Row first) override;
    Row WindowBegin(Row last, Row first) override;
    // Of the rows in [from, end), the first whose time, which is in `column`, sorts after `point` on the
    // axis, or unless `skips_equal` at it. Else `end`, or the end of the partition. May raise a server error.
    Row FirstFrom(int column, double point, bool skips_equal, Row from, Row end);

private:
    // A window, and where the row store has its time.
    struct TimeColumn {
        const MatchWindow* window;
        int column;
    };

    void ReleaseBefore(Row start) override;
    bool LoadMore() override;
    void LoadSlots();
    void LoadPacked();
    template <typename Body>
    auto Timed(Body body);
    void FindWindowsThatHold();
    Row PlainWindowEnd(Row first);
    // May raise a server error.
    bool NeverDecreases(const TimeColumn& times);
    bool Follows(Row first, Row row);
    // Runs `body`, which reads times and compares them, inside pg::Call() unless the window is_native().
    template <typename Body>
    bool WithTimes(const TimeColumn& times, Body body);
    Row FirstWithinWidth(Row last, Row from, Row until, bool or_later);

    const Analysis& analysis_;
    const RowLayout& layout_;
    const std::vector<int>& time_columns_;
    OrderedRows& source_;
    PackedRows* packed_ = nullptr;  // if the source gives its rows so
    instr_time* reading_time_;      // null unless it is measured
    RowStore rows_;
    MemoryContext memory_;   // for the source, which may keep what it allocates
    MemoryContext scratch_;  // for copies of times
    TupleTableSlot* first_row_;
    TupleTableSlot* upcoming_ = nullptr;  // the next partition's first row, once it has been read
    bool started_ = false;
    bool complete_ = true;
    std::vector<TimeColumn> active_windows_;  // those that hold in this partition
    std::optional<uint64_t> plain_width_;     // of the only one, if it has one
    Row window_start_ = 0;                    // PlainWindowEnd()'s last argument
    Row window_end_ = 0;                      // WindowEnd()'s last result
    Row window_floor_ = 0;                    // no gap of a NOT begins before it
};

}  // namespace acer
