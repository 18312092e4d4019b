// VisiblePages remembers what the visibility map has said of a table's pages, since a scan meets each page
// once for every type of event on it.
//
// An answer stays good for the scan: its view of the index is older than any of them, so no TID in it can
// have been added to the page since. IndexView::WasVacuumed() covers the TIDs that were removed.
#pragma once

#include <span>

#include "base/vector.h"
#include "index/storage/columns.h"

namespace acer {

class VisiblePages {
public:
    explicit VisiblePages(Relation table) : table_(table) {}

    // Sets a flag for each row whose page is all visible, and returns whether they all are. Throws server
    // errors.
    bool Look(std::span<const Tid> tids, std::span<uint8_t> are_visible);

private:
    // For 64 pages in a row.
    struct Entry {
        uint64_t group = 0;
        uint64_t known = 0;
        uint64_t visible = 0;
    };

    bool AreAllVisible(uint64_t first_page, uint64_t past_page);

    Relation table_;
    uint64_t visible_from_ = 0;  // all the pages from there up to `visible_until_` are
    uint64_t visible_until_ = 0;
    size_t pages_seen_ = 0;  // for those
    size_t rows_seen_ = 0;
    Vector<Entry> entries_{1};  // by group, modulo their number
};

}  // namespace acer
