#include "index/storage/merge.h"

#include "cluster/format/merge_planner.h"
#include "index/storage/seal.h"
#include "pg/internals/compat.h"
#include "pg/runtime/guard.h"

namespace acer {
namespace {

// No seal runs during a merge, so the buffer grows. One VACUUM therefore merges only 1/kBudgetRatio of the
// events, or kLeastBudgetLoads times the builder's capacity if that is more, and leaves the rest to the next.
constexpr uint64_t kBudgetRatio = 4;
constexpr uint64_t kLeastBudgetLoads = 16;
// A round's clusters may be worth merging with each other, but each round leaves pages to be freed.
constexpr int kMaxRounds = 3;
// A round is published in up to this many steps, each of which may reuse the pages that the last one freed.
constexpr uint64_t kSteps = 8;

class Merger {
public:
    Merger(Relation index, const Schema& schema, BufferAccessStrategy strategy,
           const std::function<void()>& sweep)
        : index_(index),
          schema_(schema),
          sweep_(sweep),
          meta_(ReadMeta(index)),
          pages_(index, false, strategy),
          writer_(index, meta_, true),
          builder_(StoringBuilder(index, schema, writer_, written_)) {}

    // Merges and publishes one round, so that a later cancel does not lose it. False if nothing was merged.
    bool RunRound() {
        Entries clusters;
        for (const Entry& segment : ReadEntries(pages_, schema_, meta_.root)) {
            std::ranges::move(ReadEntries(pages_, schema_, segment.data), std::back_inserter(clusters));
        }
        Vector<MergeCandidate> candidates;
        uint64_t events = 0;
        for (const Entry& cluster : clusters) {
            candidates.push_back({&cluster.summary, cluster.summary.rows - cluster.dead_rows});
            events += candidates.back().live_rows;
        }
        const uint64_t budget = std::max(events / kBudgetRatio, kLeastBudgetLoads * builder_.capacity());
        Vector<MergeGroup> groups = PlanMerges(schema_, candidates, builder_.capacity());
        // If the budget runs out, let it go to the groups that spare queries the most clusters.
        std::ranges::sort(groups, std::greater(), [](const MergeGroup& group) { return group.size(); });
        const uint64_t merged_before = merged_events_;
        uint64_t published = merged_events_;
        for (auto group = groups.begin(); group != groups.end() && merged_events_ < budget; ++group) {
            if (merged_events_ - published > events / kSteps) {
                PublishStep(clusters);
                published = merged_events_;
            }
            Merge(*group, clusters);
        }
        pages_.Release();
        if (merged_events_ == merged_before) {
            return false;
        }
        PublishStep(clusters);
        written_.clear();
        return true;
    }

private:
    void PublishStep(const Entries& old_clusters) {
        Entries clusters = written_;
        std::ranges::copy_if(old_clusters, std::back_inserter(clusters),
                             [](const Entry& cluster) { return cluster.data.exists(); });
        meta_.root = ExtendDirectory(pages_, writer_, schema_, {}, std::move(clusters));
        pages_.Release();
        Publish(index_, meta_, writer_);
        sweep_();
    }

    // Leaves the group's entries empty.
    void Merge(const MergeGroup& group, Entries& clusters) {
        for (const uint32_t member : group) {
            const Entry cluster = std::exchange(clusters[member], {});
            const Vector<uint32_t> rows = LiveRows(pages_, cluster);
            ExtentSource source(pages_, cluster.data);
            ClusterReader reader(schema_, source);
            CheckStored(reader.rows() == cluster.summary.rows, "The directory miscounts a cluster's rows.");
            Rewrite(reader, rows, builder_);
            merged_events_ += rows.size();
        }
        builder_.Finish();
    }

    Relation index_;
    const Schema& schema_;
    const std::function<void()>& sweep_;
    Meta meta_;
    PageReader pages_;
    ExtentWriter writer_;
    Entries written_;
    ClusterBuilder builder_;
    uint64_t merged_events_ = 0;
};

}  // namespace

void Rewrite(ClusterReader& reader, std::span<const uint32_t> rows, ClusterBuilder& builder) {
    pg::Call([] { pg::VacuumDelayPoint(); });
    reader.ForEachEvent(rows, [&](Tid tid, const Cells& cells) { builder.Add(tid, cells); });
}

void MergeClusters(Relation index, const Schema& schema, BufferAccessStrategy strategy,
                   const std::function<void()>& sweep) {
    ACER_ASSERT(HoldsMaintenanceLock(index));
    Merger merger(index, schema, strategy, sweep);
    for (int round = 0; round < kMaxRounds && merger.RunRound(); ++round) {
    }
}

}  // namespace acer
