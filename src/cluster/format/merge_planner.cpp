#include "cluster/format/merge_planner.h"

#include <numeric>
#include <tuple>

#include "cluster/format/cluster_builder.h"

namespace acer {
namespace {

// A cluster is merged with smaller ones only if it has at most this many times their rows.
constexpr uint64_t kSizeRatio = 2;
// A wide cluster of late events is not worth rewriting all the narrow ones that it spans.
constexpr uint64_t kSpanRatio = 8;
// Clusters overlap enough to be merged if their spans add up to this many times their joint span.
constexpr double kLeastDepth = 1.5;

uint64_t Span(KeyInterval keys) {
    return keys.high - keys.low;
}

KeyInterval Hull(KeyInterval a, KeyInterval b) {
    return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

class MergePlanner {
public:
    MergePlanner(const Schema& schema, std::span<const MergeCandidate> clusters, size_t capacity)
        : schema_(schema), clusters_(clusters), capacity_(capacity), taken_(clusters.size()) {}

    Vector<MergeGroup> Plan() {
        Vector<uint32_t> order(clusters_.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::sort(order, {}, [&](uint32_t cluster) {
            return std::tuple(FamilyOf(cluster), Keys(cluster, schema_.time_column()).low, cluster);
        });
        for (auto first = order.begin(); first != order.end();) {
            const Family family = FamilyOf(*first);
            const auto last =
                std::find_if(first, order.end(), [&](uint32_t other) { return FamilyOf(other) != family; });
            PlanFamily({first, last}, family.shared);
            first = last;
        }
        return std::move(groups_);
    }

private:
    // Clusters that may be merged: those of one type, or all that rare types share.
    struct Family {
        bool timeless = false;
        bool shared = false;
        bool null_type = false;
        Key type = 0;

        auto operator<=>(const Family&) const = default;  // NOLINT(modernize-use-nullptr): it sees a 0
    };

    uint64_t Rows(uint32_t cluster) const { return clusters_[cluster].live_rows; }
    KeyInterval Keys(uint32_t cluster, int column) const { return clusters_[cluster].summary->keys[column]; }

    Family FamilyOf(uint32_t cluster) const {
        const Summary& summary = *clusters_[cluster].summary;
        const bool timeless = summary.HasNulls(schema_.time_column());
        if (!schema_.has_type) {
            return {.timeless = timeless};
        }
        const bool mixed = Span(summary.keys[0]) != 0 || (summary.HasNulls(0) && summary.HasValues(0));
        if (mixed || Rows(cluster) < kOwnClusterRows) {
            return {.timeless = timeless, .shared = true};
        }
        return {.timeless = timeless, .null_type = summary.HasNulls(0), .type = summary.keys[0].low};
    }

    // The family is in order of time, so that groups are of neighbours.
    void PlanFamily(std::span<const uint32_t> family, bool shared) {
        const size_t full_rows = std::min(AssuredClusterRows(schema_), capacity_);
        if (!shared) {
            GroupOverlapping(GroupSmall(family, full_rows / 2), schema_.time_column(), 0);
            return;
        }
        // Shared clusters should overlap little in type. But once they are about as narrow as a build makes
        // them, more merging would only stretch them over more time.
        KeyInterval types = Keys(family.front(), 0);
        for (const uint32_t cluster : family) {
            types = Hull(types, Keys(cluster, 0));
        }
        GroupOverlapping(GroupSmall(family, std::min(full_rows, kSharedClusterRows) / 2), 0,
                         Span(types) / std::max<size_t>(1, capacity_ / (2 * kSharedClusterRows)));
    }

    // Cuts a list into runs that fit in memory.
    Vector<MergeGroup> CutToCapacity(std::span<const uint32_t> list) const {
        Vector<MergeGroup> runs;
        uint64_t rows = 0;
        for (const uint32_t cluster : list) {
            if (runs.empty() || rows + Rows(cluster) > capacity_) {
                runs.emplace_back();
                rows = 0;
            }
            runs.back().push_back(cluster);
            rows += Rows(cluster);
        }
        return runs;
    }

    // Groups the small clusters, and returns the large ones. Only large clusters are checked for overlap, or
    // a few late events would make every VACUUM rewrite the clusters that they span.
    Vector<uint32_t> GroupSmall(std::span<const uint32_t> family, uint64_t enough_rows) {
        Vector<uint32_t> small;
        Vector<uint32_t> large;
        for (const uint32_t cluster : family) {
            (Rows(cluster) < enough_rows ? small : large).push_back(cluster);
        }
        for (MergeGroup& group : CutToCapacity(small)) {
            std::ranges::sort(group, {}, [&](uint32_t cluster) { return std::pair(Rows(cluster), cluster); });
            uint64_t smaller_rows = 0;
            size_t count = 0;
            for (size_t i = 0; i < group.size(); smaller_rows += Rows(group[i++])) {
                count = Rows(group[i]) <= kSizeRatio * smaller_rows ? i + 1 : count;
            }
            group.resize(count);
            Take(std::move(group));
        }
        return large;
    }

    // From the widest down, each cluster is grouped with those of similar span whose midpoints it covers.
    void GroupOverlapping(std::span<const uint32_t> family, int column, uint64_t narrow_enough) {
        const auto span = [&](uint32_t cluster) { return Span(Keys(cluster, column)); };
        const auto middle = [&](uint32_t cluster) { return Keys(cluster, column).low + span(cluster) / 2; };
        Vector<uint32_t> by_span;
        std::ranges::copy_if(family, std::back_inserter(by_span),
                             [&](uint32_t cluster) { return span(cluster) > narrow_enough; });
        Vector<uint32_t> by_middle = by_span;
        std::ranges::sort(by_span, std::greater(), span);
        std::ranges::sort(by_middle, {}, middle);
        for (const uint32_t widest : by_span) {
            if (taken_[widest] != 0) {
                continue;
            }
            host::PollInterrupts();
            const KeyInterval keys = Keys(widest, column);
            Vector<uint32_t> near;
            std::copy_if(std::ranges::lower_bound(by_middle, keys.low, {}, middle),
                         std::ranges::upper_bound(by_middle, keys.high, {}, middle), std::back_inserter(near),
                         [&](uint32_t cluster) {
                             return taken_[cluster] == 0 && span(cluster) <= Span(keys) &&
                                    span(cluster) >= Span(keys) / kSpanRatio;
                         });
            std::ranges::sort(near, {}, [&](uint32_t cluster) {
                return std::pair(Keys(cluster, schema_.time_column()).high, cluster);
            });
            for (MergeGroup& group : CutToCapacity(near)) {
                if (Depth(group, column) >= kLeastDepth) {
                    Take(std::move(group));
                }
            }
        }
    }

    // In how many of the clusters a key lies, on average.
    double Depth(const MergeGroup& group, int column) const {
        KeyInterval joint = Keys(group.front(), column);
        double spans = 0;
        for (const uint32_t cluster : group) {
            joint = Hull(joint, Keys(cluster, column));
            spans += static_cast<double>(Span(Keys(cluster, column)));
        }
        return spans / static_cast<double>(Span(joint));
    }

    void Take(MergeGroup group) {
        if (group.size() > 1) {
            for (const uint32_t cluster : group) {
                ACER_ASSERT(taken_[cluster] == 0);
                taken_[cluster] = 1;
            }
            groups_.push_back(std::move(group));
        }
    }

    const Schema& schema_;
    std::span<const MergeCandidate> clusters_;
    size_t capacity_;
    Vector<uint8_t> taken_;
    Vector<MergeGroup> groups_;
};

}  // namespace

Vector<MergeGroup> PlanMerges(const Schema& schema, std::span<const MergeCandidate> clusters,
                              size_t capacity) {
    return MergePlanner(schema, clusters, capacity).Plan();
}

}  // namespace acer
