#include "index/index_view.h"

#include "cluster/cluster_builder.h"
#include "index/event_buffer.h"
#include "index/routines.h"

namespace acer {
namespace {

constexpr size_t kBufferMemory = size_t{8} << 20;

}  // namespace

IndexView::IndexView(Relation index, const Schema& schema, std::span<const KeyPredicate> tests,
                     bool in_recovery)
    : index_(index), schema_(schema), tests_(tests), pages_(index, in_recovery) {
    ReadDirectory();
}

void IndexView::ReadDirectory() {
    meta_ = pg::Call([&] { return ReadMeta(index_); });
    clusters_ = std::make_unique<ClusterSet>(schema_, tests_, KernelSetting());
    stored_clusters_ = 0;
    for (const Entry& segment : ReadEntries(pages_, schema_, meta_.root)) {
        stored_clusters_ += static_cast<int64_t>(CountEntries(schema_, segment.data));
        if (!clusters_->IsRelevant(segment.synopsis)) {
            continue;
        }
        ForEachEntry(pages_, schema_, segment.data, clusters_->first_keys(), [&](const Entry& cluster) {
            if (clusters_->IsRelevant(cluster.synopsis)) {
                clusters_->Add(
                    cluster.synopsis, std::make_unique<ExtentSource>(pages_, cluster.data),
                    cluster.dead.exists() ? std::make_unique<ExtentSource>(pages_, cluster.dead) : nullptr);
            }
        });
    }
    relevant_stored_clusters_ = clusters_->size();
    pages_.Release();
}

void IndexView::ReadBuffer() {
    while (!TryReadBuffer()) {
        const uint64_t old_head = meta_.head.serial;
        ReadDirectory();
        CheckStored(meta_.head.serial > old_head, "The buffer's chain of pages is broken.");
    }
}

bool IndexView::TryReadBuffer() {
    buffered_clusters_.clear();
    buffered_events_ = 0;
    ClusterBuilder builder(
        schema_, kBufferMemory, [&](std::span<const uint8_t> cluster, const Synopsis& synopsis) {
            const Bytes& bytes = buffered_clusters_.emplace_back(cluster.begin(), cluster.end());
            clusters_->Add(synopsis, std::make_unique<MemorySource>(bytes), nullptr);
        });
    BufferCursor cursor(index_, schema_, meta_.head);
    while (cursor.position().serial <= meta_.tail.serial) {
        if (!cursor.TryReadPage(clusters_->times())) {
            return false;
        }
        cursor.ForEachEntry([&](Tid tid, const Cells& cells, size_t /*offset*/) {
            ++buffered_events_;
            if (clusters_->IsRelevant(cells)) {
                builder.Add(tid, cells);
            }
        });
    }
    builder.Finish();
    return true;
}

bool IndexView::WasVacuumed() {
    vacuumed_ = vacuumed_ || pg::Call([&] { return ReadMeta(index_); }).bulk_deletes != meta_.bulk_deletes;
    return vacuumed_;
}

int64_t IndexView::CountClustersRead() const {
    int64_t read = 0;
    for (uint32_t cluster = 0; cluster < relevant_stored_clusters_; ++cluster) {
        read += (*clusters_)[cluster].was_read ? 1 : 0;
    }
    return read;
}

double IndexView::ExpectedBufferedEvents() const {
    const size_t entries_per_page = kPayloadSize / (sizeof(Tid) + schema_.columns * sizeof(Key));
    return static_cast<double>((meta_.tail.serial - meta_.head.serial) * entries_per_page);
}

}  // namespace acer
