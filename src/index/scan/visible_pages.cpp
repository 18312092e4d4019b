#include "index/scan/visible_pages.h"

#include "pg/runtime/guard.h"

extern "C" {
#include "access/visibilitymap.h"
}

namespace acer {
namespace {

// For 4 GB of a table. A scan takes these only once it has read about as many rows, so a short one clears
// nothing.
constexpr size_t kEntries = 8192;

}  // namespace

bool VisiblePages::Look(std::span<const Tid> tids, std::span<uint8_t> are_visible) {
    rows_seen_ += tids.size();
    if (rows_seen_ > kEntries) {
        entries_.resize(kEntries);
    }
    return pg::Call([&] {
        Entry* entries = entries_.data();
        const size_t last_entry = entries_.size() - 1;
        uint8_t* flag = are_visible.data();
        Buffer map = InvalidBuffer;
        uint64_t all = 1;
        for (const Tid tid : tids) {
            const uint64_t block = BlockOf(tid);
            Entry& entry = entries[block / 64 & last_entry];
            if (entry.group != block / 64) {
                entry = {block / 64};
            }
            if ((entry.known >> block % 64 & 1) == 0) {
                entry.known |= uint64_t{1} << block % 64;
                entry.visible |= uint64_t{VM_ALL_VISIBLE(table_, static_cast<BlockNumber>(block), &map)}
                                 << block % 64;
            }
            all &= * flag++ = entry.visible >> block % 64 & 1;
        }
        if (map != InvalidBuffer) {
            ReleaseBuffer(map);
        }
        return all != 0;
    });
}

}  // namespace acer
