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

// Extends the stretch of visible pages to cover these, as long as it has looked at fewer pages than rows.
bool VisiblePages::AreAllVisible(uint64_t first_page, uint64_t past_page) {
    if (visible_from_ == visible_until_) {
        visible_from_ = visible_until_ = first_page;
    }
    const uint64_t missing = visible_from_ - std::min(first_page, visible_from_) +
                             std::max(past_page, visible_until_) - visible_until_;
    if (missing > 0 && missing <= rows_seen_ - std::min(rows_seen_, pages_seen_)) {
        pages_seen_ += missing;
        pg::Call([&] {
            Buffer map = InvalidBuffer;
            const auto is_visible = [&](uint64_t page) {
                return VM_ALL_VISIBLE(table_, static_cast<BlockNumber>(page), &map);
            };
            while (visible_from_ > first_page && is_visible(visible_from_ - 1)) {
                --visible_from_;
            }
            while (visible_until_ < past_page && is_visible(visible_until_)) {
                ++visible_until_;
            }
            if (map != InvalidBuffer) {
                ReleaseBuffer(map);
            }
        });
    }
    return visible_from_ <= first_page && past_page <= visible_until_;
}

bool VisiblePages::Look(std::span<const Tid> tids, std::span<uint8_t> are_visible) {
    rows_seen_ += tids.size();
    Tid least = UINT64_MAX;
    Tid greatest = 0;
    for (const Tid tid : tids) {
        least = std::min(least, tid);
        greatest = std::max(greatest, tid);
    }
    if (!tids.empty() && AreAllVisible(BlockOf(least), BlockOf(greatest) + 1)) {
        std::ranges::fill(are_visible, 1);
        return true;
    }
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
