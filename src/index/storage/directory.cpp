#include "index/storage/directory.h"

#include "cluster/encoding/row_set.h"
#include "cluster/format/cluster_format.h"
#include "pg/runtime/guard.h"

extern "C" {
#include "access/generic_xlog.h"
}

namespace acer {
namespace {

// An Entry on disk. Each column's least and greatest key follow it, then the histograms.
struct StoredEntry {
    ExtentRef data;
    ExtentRef dead;
    uint64_t rows;
    uint64_t dead_rows;
    uint32_t has_nulls;
    uint32_t has_values;
};

size_t EntrySize(const Schema& schema) {
    return sizeof(StoredEntry) + schema.columns * (sizeof(KeyInterval) + sizeof(Histogram));
}

ExtentRef WriteEntries(ExtentWriter& writer, std::span<const Entry> entries) {
    if (entries.empty()) {
        return {};
    }
    Bytes bytes;
    for (const auto& [data, dead, dead_rows, summary] : entries) {
        AppendValue(bytes,
                    StoredEntry{data, dead, summary.rows, dead_rows, summary.has_nulls, summary.has_values});
        AppendBytes(bytes, summary.keys.data(), summary.keys.size() * sizeof(KeyInterval));
        AppendBytes(bytes, summary.histograms.data(), summary.histograms.size() * sizeof(Histogram));
    }
    return writer.Write(bytes);
}

}  // namespace

size_t CountEntries(const Schema& schema, const ExtentRef& list) {
    return list.size / EntrySize(schema);
}

void ForEachEntry(PageReader& pages, const Schema& schema, const ExtentRef& list, IntervalSpan first_keys,
                  const std::function<void(const Entry&)>& visit) {
    if (!list.exists()) {
        return;
    }
    host::PollInterrupts();
    ExtentSource source(pages, list);
    const size_t size = EntrySize(schema);
    Entry entry;
    Summary& summary = entry.summary;
    summary.keys.resize(schema.columns);
    summary.histograms.resize(schema.columns);
    for (size_t number = 0; number < CountEntries(schema, list); ++number) {
        const uint8_t* bytes = source.Read(number * size, size);
        const auto stored = Load<StoredEntry>(bytes);
        const uint8_t* keys = bytes + sizeof(StoredEntry);
        if ((stored.has_nulls & 1) == 0 && Overlapping(first_keys, Load<KeyInterval>(keys)).empty()) {
            continue;
        }
        entry.data = stored.data;
        entry.dead = stored.dead;
        entry.dead_rows = stored.dead_rows;
        summary.rows = stored.rows;
        summary.has_nulls = stored.has_nulls;
        summary.has_values = stored.has_values;
        const size_t keys_size = schema.columns * sizeof(KeyInterval);
        std::memcpy(summary.keys.data(), keys, keys_size);
        std::memcpy(summary.histograms.data(), keys + keys_size, schema.columns * sizeof(Histogram));
        visit(entry);
    }
}

Entries ReadEntries(PageReader& pages, const Schema& schema, const ExtentRef& list) {
    Entries entries;
    entries.reserve(CountEntries(schema, list));
    ForEachEntry(pages, schema, list, {{KeyInterval{}}},
                 [&](const Entry& entry) { entries.push_back(entry); });
    return entries;
}

Vector<uint32_t> LiveRows(PageReader& pages, const Entry& cluster) {
    CheckStored(cluster.summary.rows <= kMaxClusterRows, "A cluster has an impossible size.");
    const auto rows = static_cast<uint32_t>(cluster.summary.rows);
    ExtentSource source(pages, cluster.dead);
    const RowSet dead(source, {0, cluster.dead.size}, rows);
    Vector<uint32_t> live;
    for (uint32_t row = 0; row < rows; ++row) {
        if (!dead.Contains(row)) {
            live.push_back(row);
        }
    }
    CheckStored(live.size() + cluster.dead_rows == rows, "The directory miscounts a cluster's dead rows.");
    return live;
}

ExtentRef ExtendDirectory(PageReader& pages, ExtentWriter& writer, const Schema& schema,
                          const ExtentRef& root, Entries clusters) {
    Entries segments = ReadEntries(pages, schema, root);
    if (!segments.empty() && CountEntries(schema, segments.back().data) < kSegmentEntries) {
        std::ranges::move(ReadEntries(pages, schema, segments.back().data), std::back_inserter(clusters));
        segments.pop_back();
    }
    std::ranges::sort(clusters, {}, [&](const Entry& cluster) {
        return std::pair(cluster.summary.keys.front().low, cluster.summary.keys[schema.time_column()].low);
    });
    for (std::span<const Entry> rest = clusters; !rest.empty();) {
        const auto listed = rest.first(std::min(rest.size(), kSegmentEntries));
        Entry& segment = segments.emplace_back();
        segment.data = WriteEntries(writer, listed);
        for (const Entry& cluster : listed) {
            segment.dead_rows += cluster.dead_rows;
            segment.summary.Include(cluster.summary);
        }
        rest = rest.subspan(listed.size());
    }
    return WriteEntries(writer, segments);
}

void Publish(Relation index, const Meta& changed, const ExtentWriter& writer) {
    pg::Call([&] {
        const Buffer buffer = LockMeta(index, BUFFER_LOCK_EXCLUSIVE);
        // One record for the root and the head: a crash between them would show events twice.
        GenericXLogState* record = GenericXLogStart(index);
        Page page = GenericXLogRegisterBuffer(record, buffer, 0);
        Meta& meta = MetaOf(page);
        ACER_ASSERT(meta.head.serial <= changed.head.serial && changed.head.serial <= meta.tail.serial);
        ACER_ASSERT(meta.next_extent_id <= writer.next_id());
        meta.root = changed.root;
        meta.head = changed.head;
        meta.bulk_deletes = changed.bulk_deletes;
        meta.next_extent_id = writer.next_id();
        SetChecksum(page);
        GenericXLogFinish(record);
        UnlockReleaseBuffer(buffer);
    });
}

}  // namespace acer
