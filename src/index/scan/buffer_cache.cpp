#include "index/scan/buffer_cache.h"

#include <list>

#include "cluster/format/cluster_builder.h"
#include "pg/runtime/memory.h"

namespace acer {
namespace {

// For all indexes together. The entries that were used longest ago make room.
constexpr size_t kMostBytes = size_t{16} << 20;
constexpr uint64_t kMostPages = kMostBytes / 2 / BLCKSZ;
// Pages are added this many at a time, and after so many additions all are merged.
constexpr uint64_t kFewestPages = 16;
constexpr int kMostAdditions = 4;
constexpr int kReadersBeforeCaching = 2;

// Kept in rd_amcache.
struct Recollection {
    bool IsOf(const Meta& meta) const {
        return head_serial == meta.head.serial && bulk_deletes == meta.bulk_deletes;
    }
    int ReadersOf(const Meta& meta, Key wanted) const {
        return IsOf(meta) && wanted <= halfway ? readers : 0;
    }

    EarlyPages early;
    // The buffer as it was when much of it was last decoded, and its entry.
    uint64_t head_serial;
    uint64_t bulk_deletes;
    uint64_t entry_id;
    // How many readers in a row have decoded about the same pages, and the latest time in their first half.
    int readers;
    Key halfway;
};

struct CacheEntry {
    uint64_t id;  // zero while it is being changed, and so after an error
    MemoryContext memory;
    CachedPages* pages;
    int additions = 0;
};

// The most recently used comes first.
std::list<CacheEntry> entries;
uint64_t last_id = 0;

Recollection& RecollectionOf(Relation index) {
    if (index->rd_amcache == nullptr) {
        index->rd_amcache =
            pg::Call([&] { return MemoryContextAllocZero(index->rd_indexcxt, sizeof(Recollection)); });
    }
    return *static_cast<Recollection*>(index->rd_amcache);
}

template <typename Predicate>
void DropEntries(Predicate is_dropped) {
    entries.remove_if([&](const CacheEntry& entry) {
        const bool drops = is_dropped(entry);
        if (drops) {
            MemoryContextDelete(entry.memory);
        }
        return drops;
    });
}

CacheEntry& AddEntry(BufferPosition head) {
    MemoryContext memory = pg::Call([] {
        return AllocSetContextCreate(CurrentMemoryContext, "acer buffer cache", ALLOCSET_SMALL_SIZES);
    });
    auto* pages = pg::NewInContext<CachedPages>(memory);
    pages->end = head;
    entries.push_front({0, memory, pages});
    pg::Call([&] { MemoryContextSetParent(memory, CacheMemoryContext); });
    return entries.front();
}

// Returns false if a seal has freed one of the pages.
bool AddPages(Relation index, const Schema& schema, uint64_t tail_serial, size_t builder_memory,
              const CacheEntry& entry) {
    CachedPages& pages = *entry.pages;
    ClusterBuilder builder(schema, builder_memory,
                           [&](std::span<const uint8_t> bytes, const Summary& summary) {
                               const pg::MemoryScope scope(entry.memory);
                               pages.clusters.push_back({Bytes(bytes.begin(), bytes.end()), summary});
                           });
    for (BufferCursor cursor(index, schema, pages.end); pages.end.serial < tail_serial;
         pages.end = cursor.position()) {
        if (!cursor.TryReadPage()) {
            return false;
        }
        cursor.ForEachEntry([&](Tid tid, const Cells& cells, size_t /*offset*/) {
            ++pages.events;
            builder.Add(tid, cells);
        });
    }
    builder.Finish();
    return true;
}

}  // namespace

EarlyPages EarlyPages::Recall(Relation index, const Meta& meta, Key wanted) {
    const EarlyPages& known = RecollectionOf(index).early;
    const bool serves = known.first_serial <= meta.head.serial && meta.head.serial < known.end.serial &&
                        known.end.serial <= meta.tail.serial && known.latest < wanted;
    return serves ? known : EarlyPages{meta.head.serial, meta.head, 0};
}

void EarlyPages::Remember(Relation index) const {
    if (end.serial != first_serial) {
        RecollectionOf(index).early = *this;
    }
}

void CachedPages::NoteDecoded(Relation index, const Meta& meta, Key wanted, uint64_t pages, Key halfway) {
    Recollection& known = RecollectionOf(index);
    if (pages > kFewestPages) {
        const uint64_t entry_id = known.IsOf(meta) ? known.entry_id : 0;
        const int readers = std::min(known.ReadersOf(meta, wanted) + 1, kReadersBeforeCaching);
        known = {known.early, meta.head.serial, meta.bulk_deletes, entry_id, readers, halfway};
    }
}

const CachedPages* CachedPages::Of(Relation index, const Schema& schema, const Meta& meta, Key wanted,
                                   size_t builder_memory) {
    const uint64_t full_pages = meta.tail.serial - meta.head.serial;
    if (full_pages < kFewestPages || full_pages > kMostPages) {
        return nullptr;
    }
    const Recollection known = RecollectionOf(index);
    const bool is_read_again = known.IsOf(meta);
    const auto lacks_pages = [&](const CacheEntry& entry) {
        return entry.pages->end.serial + kFewestPages <= meta.tail.serial;
    };
    DropEntries([&](const CacheEntry& entry) {
        return entry.id == 0 ||
               (entry.id == known.entry_id && (!is_read_again || entry.pages->end.serial > meta.tail.serial ||
                                               (lacks_pages(entry) && entry.additions == kMostAdditions)));
    });
    if (known.ReadersOf(meta, wanted) < kReadersBeforeCaching) {
        return nullptr;
    }
    if (const auto own = std::ranges::find(entries, known.entry_id, &CacheEntry::id); own != entries.end()) {
        entries.splice(entries.begin(), entries, own);
    } else {
        AddEntry(meta.head);
    }
    CacheEntry& entry = entries.front();
    if (lacks_pages(entry)) {
        entry.id = 0;
        if (!AddPages(index, schema, meta.tail.serial, builder_memory, entry)) {
            return nullptr;
        }
        ++entry.additions;
        RecollectionOf(index).entry_id = entry.id = ++last_id;
        size_t bytes = 0;
        DropEntries([&](const CacheEntry& other) {
            bytes += MemoryContextMemAllocated(other.memory, false);
            return bytes > kMostBytes && &other != &entry;
        });
    }
    return entry.pages;
}

}  // namespace acer
