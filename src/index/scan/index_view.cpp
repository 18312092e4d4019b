#include "index/scan/index_view.h"

#include <numeric>

#include "cluster/format/cluster_builder.h"
#include "index/scan/buffer_cache.h"
#include "index/storage/options.h"

namespace acer {
namespace {

// Building clusters from the buffer may take 1/kMemoryParts of the memory, and keeping them as much again.
constexpr size_t kMemoryParts = 8;
// With less memory, clusters are too small to be worth their fixed overhead; more memory gains nothing.
constexpr size_t kLeastBuilderMemory = size_t{1} << 20;
constexpr size_t kMostBuilderMemory = size_t{8} << 20;

}  // namespace

IndexView::IndexView(Relation index, const Schema& schema, std::span<const KeyPredicate> tests,
                     bool in_recovery, size_t memory)
    : index_(index),
      schema_(schema),
      tests_(tests),
      pages_(index, in_recovery),
      buffered_clusters_(memory / kMemoryParts),
      builder_memory_(std::clamp(memory / kMemoryParts, kLeastBuilderMemory, kMostBuilderMemory)) {
    ReadDirectory();
}

void IndexView::Close() {
    pages_.Release();
    buffered_clusters_.Clear();
}

void IndexView::ReadDirectory() {
    meta_ = ReadMeta(index_);
    clusters_ = std::make_unique<ClusterSet>(schema_, tests_, BestKernel(),
                                             [this](uint32_t cluster) { return Find(cluster); });
    stored_clusters_ = 0;
    Vector<ExtentRef> segments;
    size_t most_clusters = 0;
    ForEachEntry(pages_, schema_, meta_.root, {{KeyInterval{}}}, [&](const Entry& segment) {
        const size_t listed = CountEntries(schema_, segment.data);
        stored_clusters_ += static_cast<int64_t>(listed);
        if (clusters_->IsRelevant(segment.summary)) {
            segments.push_back(segment.data);
            most_clusters += std::min(listed, kSegmentEntries);  // more would be damage
        }
    });
    extents_.clear();
    extents_.reserve(most_clusters);
    clusters_->Reserve(most_clusters);
    for (const ExtentRef& segment : segments) {
        ForEachEntry(pages_, schema_, segment, clusters_->first_keys(), [&](const Entry& cluster) {
            if (clusters_->IsRelevant(cluster.summary)) {
                extents_.push_back({cluster.data, cluster.dead});
                clusters_->Add(cluster.summary);
            }
        });
    }
    pages_.Release();
}

ClusterSet::Sources IndexView::Find(uint32_t cluster) {
    if (cluster >= extents_.size()) {
        return {buffered_clusters_.Open(cluster - extents_.size()), nullptr};
    }
    clusters_read_ += (*clusters_)[cluster].was_read ? 0 : 1;
    const auto& [data, dead] = extents_[cluster];
    return {std::make_unique<ExtentSource>(pages_, data),
            dead.exists() ? std::make_unique<ExtentSource>(pages_, dead) : nullptr};
}

void IndexView::ReadBuffer() {
    while (!TryReadBuffer()) {
        const uint64_t old_head = meta_.head.serial;
        ReadDirectory();
        CheckStored(meta_.head.serial > old_head, "The buffer's chain of pages is broken.");
    }
}

bool IndexView::TryReadBuffer() {
    buffered_clusters_.Clear();
    buffered_events_ = 0;
    const auto add = [&](std::span<const uint8_t> cluster, const Summary& summary) {
        buffered_clusters_.Add(cluster);
        clusters_->Add(summary);
    };
    const IntervalSpan times = clusters_->times();
    const Key earliest = times.empty() ? 0 : times.front().low;
    EarlyPages early = EarlyPages::Recall(index_, meta_, earliest);
    const bool skips_most = early.end.serial - meta_.head.serial > meta_.tail.serial - early.end.serial;
    const CachedPages* cached =
        skips_most ? nullptr : CachedPages::Of(index_, schema_, meta_, earliest, builder_memory_);
    if (cached != nullptr) {
        buffered_events_ = cached->events;
        for (const auto& [bytes, summary] : cached->clusters) {
            if (clusters_->IsRelevant(summary)) {
                add(bytes, summary);
            }
        }
    }
    ClusterBuilder builder(schema_, builder_memory_, add);
    BufferCursor cursor(index_, schema_, cached != nullptr ? cached->end : early.end);
    const uint64_t halfway_serial = std::midpoint(cursor.position().serial, meta_.tail.serial);
    Key halfway_time = 0;
    uint64_t decoded_pages = 0;
    while (cursor.position().serial <= meta_.tail.serial) {
        const uint64_t serial = cursor.position().serial;
        if (!cursor.TryReadPage(times)) {
            return false;
        }
        if (serial == early.end.serial && serial < meta_.tail.serial && cursor.times().high < earliest) {
            early = {early.first_serial, cursor.position(), std::max(early.latest, cursor.times().high)};
        }
        if (serial < halfway_serial) {
            halfway_time = std::max(halfway_time, cursor.times().high);
        }
        decoded_pages += Overlapping(times, cursor.times()).empty() ? 0 : 1;
        cursor.ForEachEntry([&](Tid tid, const Cells& cells, size_t /*offset*/) {
            ++buffered_events_;
            if (clusters_->IsRelevant(cells)) {
                builder.Add(tid, cells);
            }
        });
    }
    early.Remember(index_);
    CachedPages::NoteDecoded(index_, meta_, earliest, decoded_pages, halfway_time);
    builder.Finish();
    return true;
}

bool IndexView::WasVacuumed() {
    vacuumed_ = vacuumed_ || ReadMeta(index_).bulk_deletes != meta_.bulk_deletes;
    return vacuumed_;
}

}  // namespace acer
