#include "cluster/filter/batch_planner.h"

namespace acer {
namespace {

// An open cluster keeps some kilobytes of tables.
constexpr size_t kMostOpenClusters = 1024;
// This many sampled times place the end of a batch well enough.
constexpr size_t kMostSamples = 128;
// With the default limits, a batch in which every event passes takes up to 150 MB.
constexpr size_t kMemoryForDefaults = size_t{256} << 20;

BatchLimits Divide(BatchLimits limits, size_t parts) {
    for (size_t* limit :
         {&limits.usual_events, &limits.most_events, &limits.most_widened_events, &limits.blocks_at_once}) {
        *limit = DivideUp(*limit, parts);
    }
    limits.first_events = std::min(limits.first_events, limits.usual_events);
    return limits;
}

// An event is held once for each variable that it passes, so variables that share clusters share the limits.
BatchLimits ShareLimits(BatchLimits limits, const ClusterSet& clusters) {
    size_t sharing = 1;
    for (uint32_t cluster = 0; cluster < clusters.size(); ++cluster) {
        size_t tests = 0;
        for (int test = 0; test < static_cast<int>(clusters.tests()); ++test) {
            tests += clusters.MayPass(test, cluster) ? 1 : 0;
        }
        sharing = std::max(sharing, tests);
    }
    return Divide(limits, sharing);
}

}  // namespace

BatchLimits BatchLimits::Within(size_t memory) {
    return Divide({}, DivideUp(kMemoryForDefaults, std::min(memory, kMemoryForDefaults)));
}

BatchPlanner::BatchPlanner(ClusterSet& clusters, bool timeless, std::optional<Window> window,
                           BatchLimits limits)
    : clusters_(clusters),
      timeless_(timeless),
      window_(window),
      limits_(ShareLimits(limits, clusters)),
      budget_(limits_.first_events) {
    for (uint32_t cluster = 0; cluster < clusters.size(); ++cluster) {
        if (clusters[cluster].timeless == timeless) {
            by_start_.push_back(cluster);
        }
    }
    std::ranges::sort(by_start_, {}, [&](uint32_t cluster) { return clusters[cluster].times.low; });
    done_ = by_start_.empty();
    from_ = done_ ? 0 : clusters[by_start_.front()].times.low;
}

KeyInterval BatchPlanner::Widen(KeyInterval times) const {
    return window_ ? KeyInterval{window_->Before(times.low), window_->After(times.high)} : times;
}

void BatchPlanner::AdvancePast(Key time) {
    done_ = time == kMaxKey;
    from_ = time + 1;
}

std::optional<Batch> BatchPlanner::Next() {
    if (from_tid_) {
        from_tid_ = FirstTid(from_, *from_tid_);
        if (from_tid_) {
            const Tid low = BlockOf(*from_tid_) << kTidOffsetBits;
            from_tid_ = low + (Tid{limits_.blocks_at_once} << kTidOffsetBits);
            return Batch{{from_, from_}, {low, *from_tid_ - 1}, std::nullopt};
        }
        AdvancePast(from_);
    }
    if (done_) {
        return std::nullopt;
    }

    KeyInterval times{from_, EndBySummaries()};
    UpdateLive(Widen(times));
    if (MostEvents(times) > limits_.most_events) {
        const std::optional<Key> cut = TimeAfterEvents(times, limits_.usual_events);
        // Events with the key of a long decimal may differ in time, so all must be sorted together.
        const Schema& schema = clusters_.schema();
        const bool divisible =
            timeless_ || schema.kinds[schema.time_column()] != KeyKind::kDecimal || IsShortDecimal(from_);
        if (cut == from_ && divisible) {
            from_tid_ = 0;
            return Batch{{from_, from_}, {0, 0}, std::nullopt};
        }
        if (cut) {
            times.high = *cut == from_ ? from_ : *cut - 1;
        }
    }
    ACER_ASSERT(times.low <= times.high);
    AdvancePast(times.high);

    const KeyInterval widened = Widen(times);
    const bool filter = window_ && (MostEvents(widened) <= limits_.most_widened_events ||
                                    CountEvents(widened) <= limits_.most_widened_events);
    return Batch{times, {}, filter ? std::optional(widened) : std::nullopt};
}

// The time just before the first cluster that the budget has no room for.
Key BatchPlanner::EndBySummaries() {
    while (started_ < by_start_.size() && clusters_[by_start_[started_]].times.low <= from_) {
        ++started_;
    }
    size_t next = started_;
    for (size_t events = 0; next < by_start_.size() && events < budget_; ++next) {
        events += clusters_[by_start_[next]].rows;
    }
    budget_ = std::min(4 * budget_, limits_.usual_events);
    return next < by_start_.size() ? clusters_[by_start_[next]].times.low - 1 : kMaxKey;
}

void BatchPlanner::UpdateLive(KeyInterval times) {
    const bool too_many = live_.size() > kMostOpenClusters;
    std::erase_if(live_, [&](uint32_t cluster) {
        const bool past = clusters_[cluster].times.high < times.low;
        if (past || too_many) {
            clusters_.Close(cluster);
        }
        return past;
    });
    while (admitted_ < by_start_.size() && clusters_[by_start_[admitted_]].times.low <= times.high) {
        live_.push_back(by_start_[admitted_++]);
    }
}

size_t BatchPlanner::MostEvents(KeyInterval times) const {
    size_t events = 0;
    for (const uint32_t cluster : live_) {
        events += clusters_[cluster].times.Overlaps(times) ? clusters_[cluster].rows : 0;
    }
    return events;
}

size_t BatchPlanner::CountEvents(KeyInterval times) {
    size_t events = 0;
    for (const uint32_t cluster : live_) {
        const KeyInterval held = clusters_[cluster].times;
        if (times.Contains(held.low) && times.Contains(held.high)) {
            events += clusters_[cluster].rows;
        } else if (held.Overlaps(times)) {
            host::PollInterrupts();
            ClusterReader& reader = clusters_.Open(cluster);
            events += reader.RowsUpTo(times.high) - reader.RowsBefore(times.low);
        }
    }
    return events;
}

// Estimates the time by which `times` holds `events` events; nothing if it holds fewer. The first times of
// the frames serve as an even sample of the events of overlapping clusters.
std::optional<Key> BatchPlanner::TimeAfterEvents(KeyInterval times, size_t events) {
    const size_t stride = DivideUp(DivideUp(events, kFrameRows), kMostSamples);
    const size_t samples = DivideUp(events, kFrameRows * stride);
    Vector<Key> earliest;  // a heap, with the latest of them on top
    for (const uint32_t cluster : live_) {
        if (!clusters_[cluster].times.Overlaps(times)) {
            continue;
        }
        host::PollInterrupts();
        ClusterReader& reader = clusters_.Open(cluster);
        uint32_t frame = DivideUp(reader.RowsBefore(times.low), kFrameRows);
        for (; frame * kFrameRows < reader.rows() && times.Contains(reader.FrameTime(frame));
             frame += stride) {
            earliest.push_back(reader.FrameTime(frame));
            std::ranges::push_heap(earliest);
            if (earliest.size() > samples) {
                std::ranges::pop_heap(earliest);
                earliest.pop_back();
                times.high = earliest.front();
            }
        }
    }
    return earliest.size() == samples ? std::optional(earliest.front()) : std::nullopt;
}

std::optional<Tid> BatchPlanner::FirstTid(Key time, Tid from) {
    std::optional<Tid> first;
    for (const uint32_t cluster : live_) {
        if (!clusters_[cluster].times.Contains(time)) {
            continue;
        }
        host::PollInterrupts();
        ClusterReader& reader = clusters_.Open(cluster);
        const uint32_t row = reader.RowsBefore(time, from);
        if (row < reader.rows() && reader.TimeAt(row) == time) {
            first = std::min(first.value_or(kMaxKey), reader.TidAt(row));
        }
    }
    return first;
}

}  // namespace acer
