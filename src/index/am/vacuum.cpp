// VACUUM's callbacks. ambulkdelete removes dead events. amvacuumcleanup merges clusters, and frees
// unreachable pages. Both hold the maintenance lock throughout, or a seal could publish dead events that it
// copied earlier.
#include "index/am/routines.h"
#include "index/storage/columns.h"
#include "index/storage/event_buffer.h"
#include "index/storage/merge.h"
#include "index/storage/operation.h"
#include "index/storage/options.h"
#include "index/storage/readers.h"
#include "index/storage/seal.h"
#include "pg/internals/compat.h"

extern "C" {
#include "access/generic_xlog.h"
#include "access/transam.h"
#include "commands/vacuum.h"
#include "storage/indexfsm.h"
}

namespace acer {
namespace {

// A cluster is rewritten once 1/kRewriteRatio of its rows are dead.
constexpr size_t kRewriteRatio = 4;
// VACUUM seals a buffer that has reached 1/kEarlySealRatio of buffer_size.
constexpr uint64_t kEarlySealRatio = 8;

void VacuumDelay() {
    pg::Call([] { pg::VacuumDelayPoint(); });
}

class BulkDeletion {
public:
    BulkDeletion(const IndexVacuumInfo& info, const Schema& schema, IndexBulkDeleteResult& stats,
                 IndexBulkDeleteCallback is_dead, void* state)
        : index_(info.index),
          schema_(schema),
          stats_(stats),
          is_dead_(is_dead),
          state_(state),
          meta_(ReadMeta(index_)),
          pages_(index_, false, info.strategy),
          writer_(index_, meta_, true),
          builder_(StoringBuilder(index_, schema, writer_, clusters_)) {}

    void Run() {
        VacuumBuffer();
        const double removed_before = stats_.tuples_removed;
        for (const Entry& segment : ReadEntries(pages_, schema_, meta_.root)) {
            for (Entry& cluster : ReadEntries(pages_, schema_, segment.data)) {
                VacuumDelay();
                VacuumCluster(std::move(cluster));
            }
        }
        if (stats_.tuples_removed != removed_before) {
            builder_.Finish();
            meta_.root = ExtendDirectory(pages_, writer_, schema_, {}, std::move(clusters_));
        }
        pages_.Release();
        // Raise the count even if nothing was removed now: a VACUUM that was cancelled may have marked
        // buffered events dead, and a reader may have copied them before that.
        ++meta_.bulk_deletes;
        Publish(index_, meta_, writer_);
    }

private:
    // CREATE INDEX CONCURRENTLY learns from these calls what the index holds, so none may be skipped.
    bool IsDead(Tid tid) {
        ItemPointerData pointer = ToItemPointer(tid);
        const bool dead = pg::Call([&] { return is_dead_(&pointer, state_); });
        stats_.tuples_removed += dead ? 1 : 0;
        return dead;
    }

    void VacuumBuffer() {
        BufferCursor cursor(index_, schema_, meta_.head);
        while (cursor.position().serial <= meta_.tail.serial) {
            VacuumDelay();
            const BlockNumber block = cursor.position().block;
            Vector<size_t> dead;
            cursor.ReadPage();
            cursor.ForEachEntry([&](Tid tid, const Cells& /*cells*/, size_t offset) {
                if (IsDead(tid)) {
                    dead.push_back(offset);
                }
            });
            if (!dead.empty()) {
                MarkEntriesDead(index_, block, dead);
            }
        }
    }

    void VacuumCluster(Entry cluster) {
        ExtentSource source(pages_, cluster.data);
        ClusterReader reader(schema_, source);
        ExtentSource dead_source(pages_, cluster.dead);
        const RowSet known_dead(dead_source, {0, cluster.dead.size}, reader.rows());
        Vector<uint32_t> dead;
        Vector<uint32_t> live;
        for (uint32_t row = 0; row < reader.rows(); ++row) {
            (known_dead.Contains(row) || IsDead(reader.TidAt(row)) ? dead : live).push_back(row);
        }
        if (dead.size() != cluster.dead_rows) {
            // A set of dead rows takes a page of its own, which a cluster of one page is not worth.
            if (dead.size() * kRewriteRatio >= reader.rows() || cluster.data.size <= kPayloadSize) {
                Rewrite(reader, live, builder_);
                return;
            }
            Bytes bytes;
            WriteRowSet(dead, bytes);
            cluster.dead = writer_.Write(bytes);
            cluster.dead_rows = dead.size();
        }
        clusters_.push_back(std::move(cluster));
    }

    Relation index_;
    const Schema& schema_;
    IndexBulkDeleteResult& stats_;
    IndexBulkDeleteCallback is_dead_;
    void* state_;
    Meta meta_;
    PageReader pages_;
    ExtentWriter writer_;
    Entries clusters_;
    ClusterBuilder builder_;
};

// Which of the first `blocks` blocks belong to the directory or to its clusters.
Vector<uint8_t> FindExtentPages(const IndexVacuumInfo& info, const Schema& schema, const Meta& meta,
                                BlockNumber blocks) {
    Vector<uint8_t> reachable(blocks);
    PageReader pages(info.index, false, info.strategy);
    const auto mark = [&](const ExtentRef& extent) {
        if (!extent.exists()) {
            return;
        }
        VacuumDelay();
        ExtentSource source(pages, extent);
        for (const BlockNumber block : source.Blocks()) {
            CheckStored(block < blocks, "An extent lies beyond the end of the index.");
            reachable[block] = 1;
        }
    };
    mark(meta.root);
    for (const Entry& segment : ReadEntries(pages, schema, meta.root)) {
        mark(segment.data);
        for (const Entry& cluster : ReadEntries(pages, schema, segment.data)) {
            mark(cluster.data);
            mark(cluster.dead);
        }
    }
    pages.Release();
    return reachable;
}

void StampAsFreed(Relation index, Buffer buffer, FullTransactionId stamp) {
    const bool sound = HasRightChecksum(BufferGetPage(buffer));
    GenericXLogState* record = GenericXLogStart(index);
    Page page = GenericXLogRegisterBuffer(record, buffer, 0);
    LabelOf(page).freed_at = U64FromFullTransactionId(stamp);
    if (sound) {
        SetChecksum(page);
    }
    GenericXLogFinish(record);
}

// An extent's page that is unreachable was replaced, or left by a seal that failed. If readers may still be
// on it, it is stamped now and reused once every snapshot that exists now is gone. If not, it is free at
// once.
void SweepPage(const IndexVacuumInfo& info, const Meta& meta, BlockNumber block, bool may_have_readers,
               IndexBulkDeleteResult& stats) {
    const Buffer buffer = ReadIndexPage(info.index, block, info.strategy);
    LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
    Page page = BufferGetPage(buffer);
    const bool is_extent = LabelOf(page).kind == PageKind::kExtent;
    const bool is_unstamped = is_extent && LabelOf(page).freed_at == 0;
    if (is_extent && !may_have_readers && !IsReusable(page, meta.head.serial)) {
        StampAsFreed(info.index, buffer, FirstNormalFullTransactionId);
    } else if (is_unstamped) {
        StampAsFreed(info.index, buffer, ReadNextFullTransactionId());
    }
    const bool reusable = IsReusable(page, meta.head.serial);
    stats.pages_newly_deleted += is_unstamped ? 1 : 0;
    UnlockReleaseBuffer(buffer);
    stats.pages_deleted += reusable || is_extent ? 1 : 0;
    if (reusable) {
        RecordFreeIndexPage(info.index, block);
        ++stats.pages_free;
    }
}

double CountEvents(Relation index, const Schema& schema, const Meta& meta) {
    uint64_t events = 0;
    PageReader pages(index, false);
    for (const Entry& segment : ReadEntries(pages, schema, meta.root)) {
        events += segment.summary.rows - segment.dead_rows;
    }
    pages.Release();
    BufferCursor cursor(index, schema, meta.head);
    while (cursor.position().serial <= meta.tail.serial) {
        cursor.ReadPage();
        cursor.ForEachEntry([&](Tid /*tid*/, const Cells& /*cells*/, size_t /*offset*/) { ++events; });
    }
    return static_cast<double>(events);
}

void Sweep(const IndexVacuumInfo& info, const Schema& schema, IndexBulkDeleteResult& stats) {
    const Meta meta = ReadMeta(info.index);
    stats.num_pages = pg::Call([&] { return RelationGetNumberOfBlocks(info.index); });
    stats.pages_deleted = stats.pages_free = 0;
    const Vector<uint8_t> reachable = FindExtentPages(info, schema, meta, stats.num_pages);
    const bool may_have_readers = MayHaveReaders(info.index);
    pg::Call([&] {
        for (BlockNumber block = kMetaBlock + 1; block < stats.num_pages; ++block) {
            if (reachable[block] == 0) {
                pg::VacuumDelayPoint();
                SweepPage(info, meta, block, may_have_readers, stats);
            }
        }
        IndexFreeSpaceMapVacuum(info.index);
    });
}

void CleanUp(const IndexVacuumInfo& info, const Schema& schema, IndexBulkDeleteResult& stats) {
    Seal(info.index, schema, BufferPagesOption(info.index) / kEarlySealRatio);
    stats.num_index_tuples = CountEvents(info.index, schema, ReadMeta(info.index));
    stats.estimated_count = false;
    // Sweep before merging too, so that the merge can reuse the pages that the last VACUUM stamped.
    const auto sweep = [&] { Sweep(info, schema, stats); };
    sweep();
    MergeClusters(info.index, schema, info.strategy, sweep);
}

template <typename Body>
IndexBulkDeleteResult* Maintain(Relation index, IndexBulkDeleteResult* stats, Body body) {
    if (stats == nullptr) {
        stats = static_cast<IndexBulkDeleteResult*>(palloc0(sizeof(IndexBulkDeleteResult)));
    }
    pg::Enter([&] {
        ReportingDamage(index, [&] {
            const IndexColumns columns = ReadColumns(index);
            LockForMaintenance(index);
            WithOwnMemory([&] { body(columns.schema, *stats); });
            UnlockAfterMaintenance(index);
        });
    });
    return stats;
}

}  // namespace

IndexBulkDeleteResult* BulkDelete(IndexVacuumInfo* info, IndexBulkDeleteResult* stats,
                                  IndexBulkDeleteCallback is_dead, void* state) {
    ForgetVerifiedPages();
    return Maintain(info->index, stats, [&](const Schema& schema, IndexBulkDeleteResult& result) {
        BulkDeletion(*info, schema, result, is_dead, state).Run();
    });
}

IndexBulkDeleteResult* VacuumCleanup(IndexVacuumInfo* info, IndexBulkDeleteResult* stats) {
    ForgetVerifiedPages();
    if (info->analyze_only) {
        return stats;
    }
    return Maintain(info->index, stats, [&](const Schema& schema, IndexBulkDeleteResult& result) {
        CleanUp(*info, schema, result);
    });
}

}  // namespace acer
