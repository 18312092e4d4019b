#include "index/storage/seal.h"

#include "index/storage/event_buffer.h"
#include "index/storage/options.h"
#include "pg/internals/locks.h"

extern "C" {
#include "storage/indexfsm.h"
}

namespace acer {

void LockForMaintenance(Relation index) {
    pg::Call([&] { LockPage(index, kMetaBlock, ExclusiveLock); });
}

bool TryLockForMaintenance(Relation index) {
    return pg::Call([&] { return ConditionalLockPage(index, kMetaBlock, ExclusiveLock); });
}

void UnlockAfterMaintenance(Relation index) {
    pg::Call([&] { UnlockPage(index, kMetaBlock, ExclusiveLock); });
}

bool HoldsMaintenanceLock(Relation index) {
    LOCKTAG tag;
    SET_LOCKTAG_PAGE(tag, index->rd_lockInfo.lockRelId.dbId, RelationGetRelid(index), kMetaBlock);
    return pg::HoldsLock(tag, ExclusiveLock);
}

ClusterBuilder StoringBuilder(Relation index, const Schema& schema, ExtentWriter& writer, Entries& clusters) {
    return {schema, MaintenanceMemory(),
            [&](std::span<const uint8_t> cluster, Summary summary) {
                clusters.push_back({writer.Write(cluster), {}, 0, std::move(summary)});
            },
            CodecOption(index)};
}

void Seal(Relation index, const Schema& schema, uint64_t least_pages) {
    ACER_ASSERT(HoldsMaintenanceLock(index));
    Meta meta = ReadMeta(index);
    if (meta.tail.serial - meta.head.serial < std::max<uint64_t>(least_pages, 1)) {
        return;
    }
    ExtentWriter writer(index, meta, true);
    Entries clusters;
    ClusterBuilder builder = StoringBuilder(index, schema, writer, clusters);
    Vector<BlockNumber> sealed;
    BufferCursor cursor(index, schema, meta.head);
    while (cursor.position().serial < meta.tail.serial) {
        sealed.push_back(cursor.position().block);
        cursor.ReadPage();
        cursor.ForEachEntry([&](Tid tid, const Cells& cells, size_t /*offset*/) { builder.Add(tid, cells); });
    }
    builder.Finish();

    PageReader pages(index, false);
    meta.root = ExtendDirectory(pages, writer, schema, meta.root, std::move(clusters));
    meta.head = meta.tail;
    pages.Release();
    Publish(index, meta, writer);

    // The sealed pages are free at once, because a reader that finds one reused starts again. Waiting for old
    // snapshots would let one long COPY grow the index by the size of all its entries.
    pg::Call([&] {
        for (const BlockNumber block : sealed) {
            RecordFreeIndexPage(index, block);
        }
        IndexFreeSpaceMapVacuum(index);
    });
}

}  // namespace acer
