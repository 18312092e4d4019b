// An index knows a row by the root of its HOT chain, which gives the row's page but not its place on it. So
// rows from an index-only scan that tie, and share a page, need a visit to the table to be put in physical
// order.
#pragma once

#include <vector>

#include "index/storage/columns.h"
#include "query/rows/row_header.h"

extern "C" {
#include "access/tableam.h"
}

namespace acer {

class RootPositions {
public:
    RootPositions(Snapshot snapshot, int places) : snapshot_(snapshot), tables_(places) {}

    // Says that rows of this place may have the position of a root.
    void Note(int place, Relation table) { tables_[place] = table; }

    bool MayBeRoot(const Datum* row) const {
        const auto place = static_cast<size_t>(DatumGetInt32(row[kChild]));
        return place < tables_.size() && tables_[place] != nullptr;
    }
    static bool ShareAPage(const Datum* row, const Datum* other) {
        return row[kChild] == other[kChild] &&
               BlockOf(DatumGetUInt64(row[kPosition])) == BlockOf(DatumGetUInt64(other[kPosition]));
    }

    // The true position of a visible row, given that or its root's. These may raise a server error.
    Tid PositionOf(int place, Tid known) const {
        ItemPointerData position = ToItemPointer(known);
        return table_index_fetch_tuple_check(tables_[place], &position, snapshot_, nullptr) ? ToTid(position)
                                                                                            : known;
    }
    void Resolve(Datum* row) const {
        if (MayBeRoot(row)) {
            row[kPosition] =
                UInt64GetDatum(PositionOf(DatumGetInt32(row[kChild]), DatumGetUInt64(row[kPosition])));
        }
    }

private:
    Snapshot snapshot_;
    std::vector<Relation> tables_;  // by place
};

}  // namespace acer
