// HeapValues reads from the table what a packed row lacks. A column that only the measures need is then read
// for the rows of matches, and not for every candidate. Every method may raise a server error.
#pragma once

#include <bit>
#include <vector>

#include "index/storage/columns.h"

extern "C" {
#include "access/htup_details.h"
#include "access/relscan.h"
}

namespace acer {

// Packs a table's place and a TID into one number, in physical order.
struct PositionCode {
    static constexpr int kOffsetBits = std::bit_width(size_t{MaxHeapTuplesPerPage});

    uint64_t Encode(uint64_t place, Tid tid) const {
        return (place << page_bits | BlockOf(tid)) << kOffsetBits | OffsetOf(tid);
    }
    size_t PlaceOf(uint64_t code) const { return code >> kOffsetBits >> page_bits; }
    Tid TidOf(uint64_t code) const {
        return (code >> kOffsetBits) % (uint64_t{1} << page_bits) << kTidOffsetBits |
               code % (uint64_t{1} << kOffsetBits);
    }

    int page_bits = 0;
};

class HeapValues {
public:
    HeapValues(Snapshot snapshot, PositionCode code) : snapshot_(snapshot), code_(code) {}

    // `attributes` has the table's attribute for each column that may be asked for.
    void AddTable(size_t place, Relation table, std::vector<AttrNumber> attributes);

    // Moves to a visible row, given its position or its HOT chain's root's. Returns its own position.
    uint64_t Visit(uint64_t position);
    // Of that row. It is valid until the next move.
    NullableDatum Read(int column) const;
    // Releases its page.
    void Leave();
    // All three, with the value copied to CurrentMemoryContext.
    NullableDatum Get(uint64_t position, int column);

    int64_t visits() const { return visits_; }
    // Not needed after an error.
    void Close();

private:
    struct Table {
        Relation relation = nullptr;
        std::vector<AttrNumber> attributes;
        IndexFetchTableData* fetch = nullptr;  // made at the first visit
        TupleTableSlot* row = nullptr;
    };

    Snapshot snapshot_;
    PositionCode code_;
    MemoryContext memory_ = CurrentMemoryContext;
    std::vector<Table> tables_;  // by place
    Table* current_ = nullptr;
    int64_t visits_ = 0;
};

}  // namespace acer
