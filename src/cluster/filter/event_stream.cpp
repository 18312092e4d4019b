#include "cluster/filter/event_stream.h"

#include <utility>

#include "cluster/filter/merge_runs.h"
#include "cluster/filter/partition_filter.h"

namespace acer {
namespace {

// Few enough for their cells to stay in the processor's cache.
constexpr size_t kEventsAtOnce = 2048;

// How many events the summaries expect to meet the rarest part of a requirement; infinite if it has none.
double ExpectedEvents(const Requirement& required, const ClusterSet& clusters) {
    if (required.kind == Requirement::Kind::kVariable) {
        return clusters.Expected(required.variable);
    }
    const bool all = required.kind == Requirement::Kind::kAll;
    double events = all ? std::numeric_limits<double>::infinity() : 0;
    for (const Requirement& part : required.parts) {
        const double more = ExpectedEvents(part, clusters);
        events = all ? std::min(events, more) : events + more;
    }
    return events;
}

}  // namespace

Requirement RarestFirst(const Requirement& required, const ClusterSet& clusters) {
    Requirement sorted = required;
    sorted.parts.clear();
    for (const Requirement& part : required.parts) {
        Requirement inner = RarestFirst(part, clusters);
        if (inner.kind == required.kind) {
            std::ranges::move(inner.parts, std::back_inserter(sorted.parts));
        } else {
            sorted.parts.push_back(std::move(inner));
        }
    }
    std::ranges::stable_sort(sorted.parts, {},
                             [&](const Requirement& part) { return ExpectedEvents(part, clusters); });
    return sorted;
}

EventStream::EventStream(ClusterSet& clusters, StreamPlan plan)
    : clusters_(clusters),
      plan_(std::move(plan)),
      variables_(clusters.tests()),
      places_(clusters.size()),
      cells_(clusters.schema()) {
    if (plan_.window || CanBeMet(plan_.required)) {
        planner_.emplace(clusters_, false, plan_.window, plan_.limits);
    }
}

bool EventStream::CanBeMet(const Requirement& required) {
    const auto can_be_met = [&](const Requirement& part) { return CanBeMet(part); };
    if (required.kind == Requirement::Kind::kVariable) {
        return clusters_.AnyPasses(required.variable);
    }
    return required.kind == Requirement::Kind::kAll ? std::ranges::all_of(required.parts, can_be_met)
                                                    : std::ranges::any_of(required.parts, can_be_met);
}

std::span<Event> EventStream::Next() {
    while (returned_ == survivors_.size()) {
        if (!NextBatch()) {
            return {};
        }
    }
    size_t end = std::min(returned_ + kEventsAtOnce, survivors_.size());
    while (end < survivors_.size() && survivors_[end].hit.time == survivors_[end - 1].hit.time) {
        ++end;
    }
    Decode(std::span(survivors_).subspan(returned_, end - returned_), plan_.columns, true);
    returned_ = end;

    // Order events of equal time by TID. Those from one cluster are in that order already.
    for (auto tie = events_.begin(); tie != events_.end();) {
        const auto past =
            std::find_if(tie, events_.end(), [&](const Event& event) { return event.time != tie->time; });
        if (!std::ranges::is_sorted(tie, past, {}, &Event::tid)) {
            std::ranges::sort(tie, past, {}, &Event::tid);
        }
        tie = past;
    }
    return events_;
}

bool EventStream::NextBatch() {
    while (planner_) {
        host::PollInterrupts();
        if (const std::optional<Batch> batch = planner_->Next()) {
            FilterBatch(*batch);
            return true;
        }
        planner_.reset();
        if (!timeless_ && !plan_.skip_null_times) {
            timeless_ = true;
            planner_.emplace(clusters_, true, std::nullopt, plan_.limits);
        }
    }
    return false;
}

void EventStream::FilterBatch(const Batch& batch) {
    for (Variable& variable : variables_) {
        variable.covered.clear();
        variable.hits.clear();
    }
    Intervals region{batch.times};
    if (plan_.region != nullptr && !timeless_) {
        region = Intersect(region, Overlapping(*plan_.region, batch.times));
    }
    if (batch.widened) {
        WindowFilter filter(*plan_.window, *batch.widened);
        filter.Require(plan_.required,
                       [&](int variable, const Intervals& open) { return ReadHits(variable, open, batch); });
        region = Intersect(region, filter.Region(plan_.look_earlier, plan_.look_later));
    }

    survivors_.clear();
    returned_ = 0;
    for (const int variable : plan_.wanted) {
        const uint64_t bit = variable < 64 ? uint64_t{1} << variable : 0;
        IntervalCursor cursor(region);
        for (const Hit& hit : ReadHits(variable, region, batch)) {
            if (cursor.Contains(hit.time)) {
                survivors_.push_back({hit, bit});
                ++variables_[variable].counts.second_phase;
            }
        }
    }
    MergeRuns(survivors_);

    size_t distinct = 0;
    for (const Survivor& survivor : survivors_) {
        if (distinct > 0 && survivors_[distinct - 1].hit == survivor.hit) {
            survivors_[distinct - 1].variables |= survivor.variables;
        } else {
            survivors_[distinct++] = survivor;
        }
    }
    survivors_.resize(distinct);
    if (batch.widened && !plan_.partition_columns.empty() &&
        (plan_.required.kind != Requirement::Kind::kAll || !plan_.required.parts.empty())) {
        FilterPartitions(batch);
    }
}

void EventStream::FilterPartitions(const Batch& batch) {
    Vector<PartitionedEvent> events;
    events.reserve(survivors_.size());
    while (events.size() < survivors_.size()) {
        const auto rest = std::span(survivors_).subspan(events.size());
        Decode(rest.first(std::min(kEventsAtOnce, rest.size())), plan_.partition_columns, false);
        for (const Event& event : events_) {
            uint64_t hash = 0;
            for (const int column : plan_.partition_columns) {
                hash = HashPartition(hash, cells_.cell(column, event.cells).key);
            }
            events.push_back({event.time, event.variables, static_cast<uint32_t>(hash >> 32),
                              static_cast<uint32_t>(events.size())});
        }
    }
    PartitionFilter{*plan_.window, batch.times, plan_.look_earlier, plan_.look_later}.Apply(plan_.required,
                                                                                            events);

    size_t kept = 0;
    for (size_t i = 0; i < survivors_.size(); ++i) {
        if (kept < events.size() && events[kept].number == i) {
            survivors_[kept++] = survivors_[i];
            continue;
        }
        for (uint64_t bits = survivors_[i].variables; bits != 0; bits &= bits - 1) {
            --variables_[std::countr_zero(bits)].counts.second_phase;
        }
    }
    survivors_.resize(kept);
}

std::span<const Hit> EventStream::ReadHits(int variable, const Intervals& region, const Batch& batch) {
    Variable& state = variables_[variable];
    const Intervals missing = state.covered.empty() ? region : Intersect(region, Complement(state.covered));
    if (missing.empty()) {
        return state.hits;
    }
    const size_t known = state.hits.size();
    for (const uint32_t cluster : planner_->live()) {
        clusters_.FindHits(variable, cluster, missing, batch.tids, state.hits);
    }
    // Hits outside this batch's times are counted by the batch that they belong to.
    state.counts.first_phase += std::ranges::count_if(
        std::span(state.hits).subspan(known), [&](const Hit& hit) { return batch.times.Contains(hit.time); });
    MergeRuns(state.hits);
    state.covered = state.covered.empty() ? missing : Unite(state.covered, missing);
    return state.hits;
}

// Reads cluster by cluster and part by part, so that each page is visited once.
void EventStream::Decode(std::span<const Survivor> survivors, std::span<const int> columns, bool with_tids) {
    Vector<uint32_t> sources;
    for (const Survivor& survivor : survivors) {
        if (places_[survivor.hit.cluster]++ == 0) {
            sources.push_back(survivor.hit.cluster);
        }
    }
    for (uint32_t start = 0; const uint32_t cluster : sources) {
        start += std::exchange(places_[cluster], start);
    }
    Vector<uint32_t> rows(survivors.size());
    events_.resize(survivors.size());
    for (size_t i = 0; i < survivors.size(); ++i) {
        const Hit& hit = survivors[i].hit;
        const uint32_t place = places_[hit.cluster]++;
        rows[place] = hit.row;
        events_[i] = {hit.time, 0, survivors[i].variables, place};
    }

    cells_.Clear();
    Vector<Tid> tids(survivors.size());
    for (uint32_t end = 0; const uint32_t cluster : sources) {
        const uint32_t start = end;
        end = places_[cluster];
        places_[cluster] = 0;
        host::PollInterrupts();
        ClusterReader& reader = clusters_.Open(cluster);
        const auto own_rows = std::span(rows).subspan(start, end - start);
        if (with_tids) {
            std::ranges::copy(reader.TidsAt(own_rows), tids.begin() + start);
        }
        for (const int column : columns) {
            reader.ReadColumn(column, own_rows, cells_);
        }
    }
    for (Event& event : events_) {
        event.tid = tids[event.cells];
    }
}

}  // namespace acer
